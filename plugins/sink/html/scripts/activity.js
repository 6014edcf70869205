// The samples over time, and the choice of a stretch of it.
/* global duration, element, plural, showTip, showTipAt, hideTip */
/* exported Activity */

class Activity {
  // onChoose gets the first slice, and the one after the last.
  constructor(strip, onChoose) {
    this.strip = strip;
    this.anchor = null;
    this.cursor = 0;
    strip.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      strip.setPointerCapture(event.pointerId);
      this.anchor = this.sliceAt(event);
    });
    strip.addEventListener("pointermove", (event) => {
      this.moveCursor(this.sliceAt(event));
      if (strip.hasPointerCapture(event.pointerId)) this.shade(...this.span());
      showTip(event.clientX, event.clientY, this.describe());
    });
    strip.addEventListener("pointerup", (event) => {
      if (!strip.hasPointerCapture(event.pointerId)) return;
      this.moveCursor(this.sliceAt(event));
      onChoose(...this.span());
    });
    strip.addEventListener("pointercancel", () => this.shade(...this.chosen));
    strip.addEventListener("pointerleave", hideTip);
    strip.addEventListener("keydown", (event) => this.press(event, onChoose));
  }

  press(event, onChoose) {
    const count = this.slices.length, at = this.cursor, leap = Math.ceil(count / 10);
    const moves = {
      ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - leap, PageDown: at + leap, Home: 0, End: count,
    };

    if (!(event.key in moves) || event.altKey) return;
    event.preventDefault();
    if (this.anchor === null) this.anchor = at;
    this.moveCursor(moves[event.key]);
    if (event.shiftKey) onChoose(...this.span());
    else this.anchor = null;
    showTipAt(this.strip.children[this.cursor], this.describe());
  }

  sliceAt({ clientX }) {
    const { left, width } = this.strip.getBoundingClientRect();
    return Math.max(0, Math.min(Math.floor((clientX - left) / width * this.slices.length), this.slices.length - 1));
  }

  span() {
    return [Math.min(this.anchor, this.cursor), Math.max(this.anchor, this.cursor) + 1];
  }

  describe() {
    const [from, to] = [this.cursor, this.cursor + 1].map((slice) => duration(slice * this.sliceNs, 6));
    return [`${from} to ${to}`, plural(this.slices[this.cursor].samples, "sample")];
  }

  moveCursor(slice) {
    this.cursor = Math.max(0, Math.min(slice, this.slices.length - 1));
    [...this.strip.children].forEach((bar, i) => bar.classList.toggle("at", i === this.cursor));
    this.strip.setAttribute("aria-valuenow", this.cursor);
    this.strip.setAttribute("aria-valuetext", this.describe().join(": "));
  }

  shade(first, end) {
    const isPart = end - first < this.slices.length;
    this.strip.classList.toggle("part", isPart);
    [...this.strip.children].forEach((bar, i) => bar.classList.toggle("in", isPart && i >= first && i < end));
  }

  draw(slices, sliceNs, first, end) {
    const highest = Math.max(...slices.map((slice) => slice.weight));

    if (this.slices && this.slices.length !== slices.length) this.anchor = null;
    Object.assign(this, { slices, sliceNs, chosen: [first, end] });
    this.strip.replaceChildren(...slices.map(({ weight }) => {
      const bar = element("i", "");
      bar.style.setProperty("--share", `${weight && Math.max(2, 100 * weight / highest)}%`);
      return bar;
    }));
    this.strip.setAttribute("aria-valuemax", slices.length - 1);
    this.moveCursor(this.cursor);
    this.shade(first, end);
  }
}
