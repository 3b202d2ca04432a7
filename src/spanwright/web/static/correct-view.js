// Draws the page for correcting. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
const { task, least } = byId("correct").dataset;
const count = (number) => number.toLocaleString("en");
const REASONS = {
  random: "Drawn at random",
  unsure: "The model is unsure",
  disputed: "The model doubts these labels",
  checking: "The model has little doubt of these labels",
  undone: "Taken back",
};

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** Most letters decide, where the browser's dir="auto" would go by the first. */
function direction(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const rightToLeft = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/.test(letter));
  return 2 * rightToLeft.length > letters.length ? "rtl" : "ltr";
}

export function drawText(offer, editor, labels) {
  const text = byId("text");
  text.dir = direction(offer.words.join(" "));
  if (task === "classify") return text.replaceChildren(offer.words[0][0]);
  const [from, to] = editor.range;
  const starting = new Map(editor.marks.map((mark) => [mark[0], mark]));
  const word = (place) => {
    const element = make("span", "word", offer.words[place][0]);
    element.dataset.place = place;
    element.classList.toggle("chosen", from <= place && place < to);
    element.classList.toggle("doubt", editor.doubts.includes(place));
    return element;
  };
  const gap = (place) => make("span", from <= place && place + 1 < to ? "chosen" : "", offer.words[place][1]);
  const pieces = document.createDocumentFragment();
  for (let place = 0; place < editor.size; place++) {
    const [, last, label] = starting.get(place) ?? [];
    const colour = labels.get(label) ?? "";
    if (task === "tag") {
      const piece = make("span", "tagged", word(place), make("bdi", `sw-chip ${colour}`, label ?? "?"));
      piece.dataset.place = place;
      pieces.append(piece, " ");
    } else if (label === undefined) {
      pieces.append(word(place), gap(place));
    } else {
      const piece = make("mark", `sw-span ${colour}`, word(place));
      piece.dataset.mark = place;
      while (place + 1 < last) piece.append(gap(place), word(++place));
      piece.append(make("span", "sw-label", make("bdi", "", label)));
      pieces.append(piece, gap(place));
    }
  }
  text.replaceChildren(pieces);
  text.querySelector(`.word[data-place="${editor.head}"]`).scrollIntoView({ block: "nearest" });
}

/** Where the model differs from what is marked in a labelled file. */
export function drawOpinion(offer, editor, labels) {
  const theirs = offer?.given && offer.suggested;
  const lacking = (some, others) => some.filter((mark) => !others.some((other) => `${other}` === `${mark}`));
  const added = theirs ? lacking(theirs, editor.marks) : [];
  const unmatched = ([first, last]) => !theirs.some((mark) => mark[0] < last && first < mark[1]);
  const dropped = theirs ? editor.marks.filter(unmatched).map(([first, last]) => [first, last]) : [];
  const changes = [...added, ...dropped].slice(0, 12).map(([first, last, label]) => {
    const words = task === "classify" ? "" : offer.words.slice(first, last).flat().join("").trim();
    const chip = make("bdi", `sw-chip ${labels.get(label) ?? ""}`, label ?? "no span");
    return make("span", "change", make("bdi", "", words), chip);
  });
  byId("opinion").hidden = !changes.length;
  byId("opinion").replaceChildren("The model says: ", ...changes);
}

export function drawLabels(labels, keys, current, chances) {
  const buttons = [...labels].map(([label, colour], place) => {
    const button = make("button", colour, make("bdi", "", label));
    if (keys[place]) button.prepend(make("kbd", "", keys[place].toUpperCase()));
    if (Object.hasOwn(chances, label)) button.append(make("small", "", `${Math.round(100 * chances[label])}%`));
    button.setAttribute("aria-pressed", label === current);
    return Object.assign(button, { value: label, tabIndex: -1 });
  });
  byId("labels").replaceChildren(...buttons);
}

function drawScore(card, found, detail) {
  card.querySelector("b").textContent = found ? found.score.toFixed(0) : "–";
  const { low, high } = found ?? { low: 0, high: 0 };
  Object.assign(card.querySelector("i").style, { marginInlineStart: `${low}%`, width: `${high - low}%` });
  const interval = found ? `Likely ${low.toFixed(0)} to ${high.toFixed(0)}, ` : "";
  card.querySelector(".detail").textContent = interval + detail;
}

export function drawProgress(state) {
  const { score, dev_score: dev, unchanged, draws } = state;
  byId("answered").textContent = count(state.answered);
  byId("left").textContent = `${count(state.left)} left, ${count(state.skipped)} skipped`;
  byId("recent").replaceChildren(...unchanged.map((right) => make("i", right ? "right" : "")));
  byId("unchanged").textContent = unchanged.length
    ? `${unchanged.filter(Boolean).length} of the last ${unchanged.length} needed no change`
    : "";
  const waiting = draws < least ? `Needs ${least} draws; ${draws} so far.` : "Too few spans so far.";
  drawScore(byId("score"), score, score ? `on the last ${score.texts} draws.` : waiting);
  byId("dev_score").hidden = !dev;
  if (dev) drawScore(byId("dev_score"), dev, `on ${count(dev.texts)} dev texts.`);
  byId("kept").hidden = !state.kept;
  byId("training").textContent = state.problem ? `Training failed: ${state.problem}` : state.training ? "Training…" : "";
}

export function drawFrame({ offer, answered, skipped }) {
  byId("reason").textContent = offer ? REASONS[offer.reason] : "Done";
  byId("source").textContent = offer?.source ?? "";
  for (const id of ["text", "labels", "naming"]) byId(id).hidden = !offer;
  byId("finished").hidden = Boolean(offer);
  byId("save").disabled = byId("skip").disabled = !offer;
  byId("undo").disabled = !answered && !skipped;
}
