// Draws a flame graph, and lets the pointer and the keyboard move in it.
/* global childrenOf, changeOf, ownChangeOf, element, percent, plural, quantity, showTip, showTipAt, hideTip */
/* exported Flame */

const ROW_PIXELS = 20;
const NARROWEST_PIXELS = 2; // zooming in shows the rest
const NAMED_PIXELS = 24;

class Flame {
  // onChoose gets a box, and whether to zoom in on it.
  constructor(canvas, onChoose) {
    this.canvas = canvas;
    this.shapes = new Map();
    canvas.addEventListener("click", ({ target }) => {
      if (target.box) onChoose(target.box, true);
    });
    canvas.addEventListener("mousemove", ({ target, clientX, clientY }) => {
      if (target.box) showTip(clientX, clientY, this.describe(target.box));
      else hideTip();
    });
    canvas.addEventListener("mouseleave", hideTip);
    canvas.addEventListener("focusin", ({ target }) => {
      this.setTabStop(target);
      target.scrollIntoView({ block: "nearest" });
      showTipAt(target, this.describe(target.box));
    });
    canvas.addEventListener("keydown", (event) => this.press(event, onChoose));
  }

  // A box that is too narrow to be drawn, or lies outside the zoom, is zoomed in on.
  press(event, onChoose) {
    const { box } = event.target;
    const row = box.parent ? childrenOf(box.parent) : [box];
    const moves = {
      ArrowUp: box.parent,
      ArrowDown: childrenOf(box)[0],
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
      Home: row[0],
      End: row[row.length - 1],
    };

    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") onChoose(box, event.key === "Enter");
    else if (!(event.key in moves)) return;
    else if (this.shapes.has(moves[event.key])) this.shapes.get(moves[event.key]).focus();
    else if (moves[event.key]) onChoose(moves[event.key], true);
    event.preventDefault();
  }

  setTabStop(shape) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = shape;
    shape.tabIndex = 0;
  }

  describe(box) {
    const { unit, scale, hasWeights } = box.tree.selection.series;
    const amount = hasWeights ? `, ${quantity(box.weight * scale, unit)}` : "";
    const lines = [box.place.name, box.place.library];

    lines.push(`${percent(box.weight / this.root.weight)}, ${plural(box.samples, "sample")}${amount}`);
    if (!this.root.twin) return lines;
    const { now, before, isClear } = changeOf(box, this.root.twin);
    const change = box.twin ? `${now < before ? "-" : "+"}${quantity(Math.abs(now - before), unit)}` : "new";
    lines.push(`A run: from ${quantity(before, unit)} to ${quantity(now, unit)} (${change})`);
    return isClear ? lines : [...lines, "That is within the error of sampling."];
  }

  // Every caller of a slower function is slower too, so only the function itself gets a full colour.
  colourChange(shape, box) {
    const { now, before, isClear } = changeOf(box, this.root.twin);

    shape.classList.add(!isClear ? "same" : now > before ? "more" : "less");
    if (!isClear || (box.tree.isInverted && box.depth !== 1)) return;
    const own = ownChangeOf(box, this.root.twin);
    if (!own.isClear || own.now > own.before !== now > before) return;
    shape.classList.add("own");
    shape.style.setProperty("--tint", Math.abs(own.now - own.before) / Math.max(own.now, own.before));
  }

  shapeOf(box, left, width, pixels) {
    const shape = element("div", `frame ${box.place.kind}`, width * pixels >= NAMED_PIXELS ? box.place.name : "");

    shape.box = box;
    shape.tabIndex = -1;
    shape.setAttribute("role", "button");
    shape.setAttribute("aria-label", box.place.name);
    shape.style.cssText =
      `left:${100 * left}%;width:${100 * width}%;top:${box.depth * ROW_PIXELS}px;--tint:${box.place.tint}`;
    if (this.root.twin) this.colourChange(shape, box);
    this.shapes.set(box, shape);
    return shape;
  }

  // Nothing here recurses, so any depth will do.
  draw(root, top) {
    const hadFocus = this.canvas.contains(document.activeElement);
    const pixels = this.canvas.clientWidth;
    const drawn = document.createDocumentFragment();
    const pending = [top];
    let deepest = top.depth;

    this.root = root;
    this.shapes.clear();
    for (let box = top.parent; box; box = box.parent)
      drawn.appendChild(this.shapeOf(box, 0, 1, pixels)).classList.add("caller");
    for (const box of pending) {
      const share = (weight) => weight / top.weight;
      drawn.append(this.shapeOf(box, share(box.start - top.start) || 0, share(box.weight) || 1, pixels));
      deepest = Math.max(deepest, box.depth);
      for (const child of childrenOf(box)) if (share(child.weight) * pixels >= NARROWEST_PIXELS) pending.push(child);
    }
    this.canvas.replaceChildren(drawn);
    this.canvas.style.height = `${(deepest + 1) * ROW_PIXELS}px`;
    this.setTabStop(this.shapes.get(top));
    if (hadFocus) this.tabStop.focus({ preventScroll: true });
  }

  // `matches` is null unless there is a search.
  mark(chosen, matches) {
    this.canvas.classList.toggle("searching", Boolean(matches));
    for (const [box, shape] of this.shapes) {
      const has = (test) => box.frames.some((frame) => test(frame.place));
      shape.classList.toggle("chosen", has((place) => place === chosen));
      shape.classList.toggle("match", Boolean(matches) && has(matches));
    }
  }
}
