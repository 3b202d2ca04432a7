// The form that tries the API.
import { call } from "./api.js";

const answer = document.getElementById("answer");

function fieldByField(doc) {
  const lines = Object.entries(doc).map((pair) => `  ${pair.map((x) => JSON.stringify(x)).join(": ")}`);
  return `{\n${lines.join(",\n")}\n}`;
}

document.getElementById("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const body = JSON.parse(document.getElementById("body").value);
    const { docs } = await call("/annotate", body);
    answer.textContent = `{"docs": [${docs.map(fieldByField).join(", ")}]}`;
  } catch (error) {
    answer.textContent = error.message;
  }
});
