// The keys, the mouse and the requests of the page for correcting.

import { call } from "./api.js";
import { byId, drawFrame, drawLabels, drawOpinion, drawProgress, drawText } from "./correct-view.js";
import { Marks } from "./marks.js";

const page = byId("correct");
const { task } = page.dataset;
const KEYS = "1234567890qwertyiopadfghjkzxcvbn"; // Of labels; L, M, S and U are commands.
const labels = new Map(); // With their colours. It only grows, so no key changes its meaning.
let state, editor, timer, dragging;

/** Colours go by place, so that the first ten all differ. */
function offerLabel(label) {
  if (!labels.has(label)) labels.set(label, `sw-c${labels.size % 10}`);
}

function draw() {
  drawOpinion(state.offer, editor, labels);
  if (!state.offer) return;
  drawText(state.offer, editor, labels);
  drawLabels(labels, KEYS, editor.current, state.offer.chances);
}

function restart() {
  editor = state.offer && new Marks(task, state.offer);
}

function show(next) {
  state = next;
  state.labels.forEach(offerLabel);
  restart();
  drawFrame(state);
  draw();
  if (task === "classify") byId("text").scrollTop = 0;
  watch(state);
}

/** Follow the training until it ends. The text on the page stays as it is. */
function watch(latest) {
  drawProgress(latest);
  clearTimeout(timer);
  const again = (next) => next.version === state.version && watch(next);
  if (latest.training) timer = setTimeout(() => call("/correct/state").then(again, () => {}), 500);
}

const isBusy = () => page.ariaBusy === "true";

/** Nothing is shown as done until the server says so, and a failure keeps the edits. */
async function send(action, done, body = {}) {
  if (isBusy()) return;
  page.ariaBusy = "true";
  byId("status").textContent = byId("error").textContent = "";
  try {
    show(await call(`/correct/${action}`, { version: state.version, ...body }));
    byId("status").textContent = done;
  } catch (error) {
    const latest = await call("/correct/state").catch(() => state);
    if (latest.version !== state.version) show(latest);
    byId("error").textContent = error.message;
  } finally {
    page.ariaBusy = "false";
  }
}

function save() {
  if (editor.missing >= 0) editor.select(editor.missing); // The server says what is lacking.
  send("answer", "✓ Saved", { number: state.offer.number, marks: editor.marks });
}

const skip = () => send("skip", "Skipped", { number: state.offer.number });
const undo = () => byId("undo").disabled || send("undo", "Undone");

function apply(label) {
  offerLabel(label);
  editor.label(label);
  if (task === "classify") save();
}

function move(direction, extend) {
  if (task !== "classify") return editor.step(direction, extend);
  const names = [...labels.keys()];
  if (names.length) editor.label(names.at((names.indexOf(editor.current) + direction) % names.length));
}

/** What a key does, if anything. On a keyboard of another script, its place decides. */
function command(event) {
  const place = /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const key = (/^[a-z0-9]$/i.test(event.key) ? event.key : (place ?? event.key)).toLowerCase();
  const once = (action) => () => event.repeat || action();
  if (event.ctrlKey || event.metaKey || event.altKey) return undefined;
  if (key === "u") return once(undo);
  if (!state.offer) return undefined;
  const right = task !== "classify" && byId("text").dir === "rtl" ? -1 : 1;
  const label = key.length === 1 && KEYS.includes(key) ? [...labels.keys()][KEYS.indexOf(key)] : undefined;
  if (label !== undefined) return once(() => apply(label));
  const remove = task === "spans" ? () => editor.remove() : undefined;
  const inWords = {
    arrowdown: () => editor.jump(1),
    arrowup: () => editor.jump(-1),
    home: () => editor.select(0, event.shiftKey),
    end: () => editor.select(Infinity, event.shiftKey),
    backspace: remove,
    delete: remove,
  };
  return {
    enter: event.target.matches("a, button") ? undefined : once(save),
    s: once(skip),
    l: () => byId("name").focus(),
    m: () => (editor.marks = state.offer.suggested ?? editor.marks),
    escape: restart,
    arrowright: () => move(right, event.shiftKey),
    arrowleft: () => move(-right, event.shiftKey),
    ...(task === "classify" ? {} : inWords),
  }[key];
}

document.addEventListener("keydown", (event) => {
  const action = state && event.target !== byId("name") && command(event);
  if (!action) return;
  event.preventDefault();
  if (isBusy()) return; // A key meant for this text must not land on the next.
  action();
  draw();
});

// The box finds the first label that begins with what is typed; Shift+Enter takes it as it is.

function named(exactly) {
  const typed = byId("name").value.trim().normalize();
  if (!typed || exactly || labels.has(typed)) return typed;
  const begun = [...labels.keys()].filter((label) => label.toLowerCase().startsWith(typed.toLowerCase()));
  return begun.find((label) => label.length === typed.length) ?? begun[0] ?? typed;
}

byId("name").addEventListener("input", () => {
  const [label, typed] = [named(false), named(true)];
  const other = labels.has(typed) ? "" : `; Shift+Enter adds “${typed}”`;
  byId("hint").textContent = label && (labels.has(label) ? `Enter gives ${label}${other}` : `Enter adds “${label}”`);
});

byId("name").addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  const label = event.key === "Enter" && named(event.shiftKey);
  byId("name").value = byId("hint").textContent = "";
  byId("text").focus();
  if (label && !isBusy()) apply(label);
  draw();
});

// The mouse

const placeOf = (event, name = "place") => Number(event.target.closest(`[data-${name}]`)?.dataset[name]);

byId("text").addEventListener("mousedown", (event) => {
  const [place, mark] = [placeOf(event), placeOf(event, "mark")];
  if (event.button || isBusy() || !(place >= 0 || mark >= 0)) return;
  event.preventDefault();
  byId("text").focus();
  if (event.shiftKey && place >= 0) editor.select(place, true);
  else editor.goTo(place >= 0 ? place : mark);
  dragging = place >= 0 && !event.shiftKey ? { from: place, to: place } : undefined;
  draw();
});

byId("text").addEventListener("mousemove", (event) => {
  const place = placeOf(event);
  if (!dragging || !event.buttons || !(place >= 0) || place === dragging.to) return;
  dragging.to = place;
  editor.select(dragging.from);
  editor.select(place, true);
  draw();
});

document.addEventListener("mouseup", () => (dragging = undefined));

function onClick(id, action) {
  byId(id).addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (!button || !state || isBusy() || event.detail > 1) return; // A double click acts once.
    byId("text").focus();
    action(button.value);
    draw();
  });
}

onClick("labels", apply);
onClick("save", save);
onClick("skip", skip);
onClick("undo", undo);

call("/correct/state").then(show, (error) => (byId("error").textContent = error.message));
