// The viewer. The server draws and escapes all the HTML; this asks for it, and moves the focus.
import { call } from "./api.js";

const [text, doc, why, error, close] = ["text", "doc", "why", "error", "close"].map((id) => document.getElementById(id));
const DECISION = "[data-at]";
const folded = new Set(); // Names of the layers that the reader has closed
let shown = ""; // The text whose layers are on the page
let busy = false;
let chosen = null;

/** Draw the text. One request runs at a time, and the last takes in all that was typed meanwhile. */
async function refresh() {
  if (busy) return;
  busy = true;
  doc.ariaBusy = "true";
  while (shown !== text.value) {
    const wanted = text.value;
    let html = "";
    try {
      if (wanted.trim()) ({ html } = await call("/view", { text: wanted.toWellFormed() }));
      error.textContent = "";
    } catch (problem) {
      error.textContent = problem.message;
    }
    shown = wanted;
    draw(html);
  }
  busy = false;
  doc.ariaBusy = "false";
}

function draw(html) {
  choose(null);
  doc.innerHTML = html;
  for (const layer of doc.querySelectorAll("details")) {
    layer.open = !folded.has(layer.dataset.name);
    decisionsIn(layer).forEach((item, n) => {
      item.setAttribute("role", "button");
      item.tabIndex = n ? -1 : 0; // One stop of Tab for each layer
    });
  }
}

const placeOf = (item) => item.dataset.at.split(" ").map(Number);

/** In the order of the text; but each frame's roles stay together. */
function decisionsIn(layer) {
  const items = [...layer.querySelectorAll(DECISION)];
  return layer.querySelector(".sw-arc") ? items.sort((a, b) => placeOf(a)[0] - placeOf(b)[0]) : items;
}

async function choose(item) {
  chosen?.classList.remove("chosen");
  chosen = item;
  if (!item) return why.replaceChildren();
  item.classList.add("chosen");
  const [start, end] = placeOf(item);
  const { layer, label } = item.dataset;
  why.ariaBusy = "true";
  try {
    const { html } = await call("/why", { text: shown.toWellFormed(), layer, label, start, end });
    if (chosen === item) why.innerHTML = html;
  } catch (problem) {
    if (chosen === item) why.textContent = problem.message;
  }
  why.ariaBusy = "false";
  if (chosen === item) item.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function move(item, step) {
  const items = decisionsIn(item.closest("details"));
  const next = items[items.indexOf(item) + step];
  if (!next) return;
  for (const other of items) other.tabIndex = other === next ? 0 : -1;
  next.focus();
  if (chosen) choose(next);
}

function lightChain({ target }) {
  const chain = target.closest("[data-chain]")?.dataset.chain;
  for (const mention of doc.querySelectorAll("[data-chain]")) {
    mention.classList.toggle("lit", mention.dataset.chain === chain);
  }
}

doc.addEventListener("click", ({ target }) => {
  const item = target.closest(DECISION);
  if (item) choose(item);
});
doc.addEventListener("keydown", (event) => {
  const item = event.target.closest(DECISION);
  if (!item || event.altKey || event.ctrlKey || event.metaKey) return;
  const forward = item.closest("[dir]")?.dir === "rtl" ? -1 : 1;
  const step = { ArrowRight: forward, ArrowLeft: -forward }[event.key];
  if (step) move(item, step);
  else if (event.key === "Enter" || event.key === " ") choose(item);
  else return;
  event.preventDefault();
});
doc.addEventListener("toggle", ({ target }) => folded[target.open ? "delete" : "add"](target.dataset.name), true);
doc.addEventListener("pointerover", lightChain);
doc.addEventListener("focusin", lightChain);
document.addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));
close.addEventListener("click", () => choose(null));
text.addEventListener("input", refresh);
refresh();
