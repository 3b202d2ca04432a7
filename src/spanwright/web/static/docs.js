// The form that tries the API.
import { call } from "./api.js";

const answer = document.getElementById("answer");

document.getElementById("try").addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const body = JSON.parse(document.getElementById("body").value);
    answer.textContent = JSON.stringify(await call("/annotate", body)).replace(/,(?="\w+":)/g, ",\n  ");
  } catch (error) {
    answer.textContent = error.message;
  }
});
