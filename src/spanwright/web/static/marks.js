// The marks on one text, and the selection. A mark is [first, last, label], counted in words.

export class Marks {
  constructor(task, offer) {
    this.task = task;
    this.size = offer.words.length;
    this.marks = offer.marks;
    this.doubts = offer.doubts;
    this.goTo(task === "classify" ? 0 : (offer.doubts[0] ?? 0));
  }

  /** The selection, with its end excluded. */
  get range() {
    return [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head) + 1];
  }

  at(word) {
    return this.marks.find(([first, last]) => first <= word && word < last);
  }

  /** The label of the mark that is exactly selected. */
  get current() {
    const [mark, [first, last]] = [this.at(this.head), this.range];
    return mark?.[0] === first && mark[1] === last ? mark[2] : undefined;
  }

  select(word, extend = false) {
    this.head = Math.max(0, Math.min(this.size - 1, word));
    if (!extend) this.anchor = this.head;
  }

  /** Select a word, or the whole of its mark. */
  goTo(word) {
    const [first, last] = this.at(word) ?? [word, word + 1];
    [this.anchor, this.head] = [first, last - 1];
  }

  /** A word at a time, even within a mark, so that any stretch can be selected. */
  step(direction, extend) {
    const [first, last] = this.range;
    const edge = direction > 0 ? last : first - 1;
    this.select(extend ? this.head + direction : edge, extend);
  }

  /** To the next span or doubtful word, round the end. */
  jump(direction) {
    const starts = this.task === "spans" ? this.marks.map(([first]) => first) : [];
    const stops = [...starts, ...this.doubts].sort((a, b) => (a - b) * direction);
    const [first, last] = this.range;
    const next = stops.find((word) => (direction > 0 ? word >= last : word < first)) ?? stops[0];
    if (next !== undefined) this.goTo(next);
  }

  remove() {
    const [first, last] = this.range;
    this.marks = this.marks.filter((mark) => mark[1] <= first || mark[0] >= last);
    this.doubts = this.doubts.filter((word) => word < first || word >= last);
  }

  label(name) {
    const [first, last] = this.range;
    this.remove();
    if (this.task === "spans") {
      this.marks.push([first, last, name]);
    } else {
      for (let word = first; word < last; word++) this.marks.push([word, word + 1, name]);
      this.select(last);
    }
  }

  /** The first word that still needs a label, or -1. */
  get missing() {
    const taken = new Set(this.marks.map(([first]) => first));
    const words = Array.from({ length: this.task === "spans" ? 0 : this.size }, (_, word) => word);
    return words.findIndex((word) => !taken.has(word));
  }
}
