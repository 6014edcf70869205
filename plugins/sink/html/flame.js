
// Flame graphs, from the lines that flame.c writes. Nothing here recurses, so any depth will do.
const ROW_PIXELS = 20;
const NARROWEST = 0.001; // of the view; zooming in shows the rest

function percent(share) {
  if (!Number.isFinite(share)) return "-";
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return (100 * share).toFixed(1) + "%";
}

function amount(samples, weight, whole) {
  const count = `${samples.toLocaleString("en-US")} sample${samples === 1 ? "" : "s"}`;
  return `${percent(weight / whole.weight)}, ${count}`;
}

function readPlace(line) {
  const [kind, library, name] = line.split("\t");
  const tint = [...(name || "")].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 997, 0);
  return { kind, library, name, tint: tint / 997 };
}

// The whole comes first, and every frame after its parent.
function readFrames(flame) {
  const lines = (selector) => flame.querySelector(selector).textContent.split("\n");
  const places = lines(".place-data").map(readPlace);
  const { samples, weight } = flame.dataset;
  const frames = [];

  places[0] = readPlace("thread\tall threads\tall");
  for (const line of [`-1 0 ${samples} ${weight}`, ...lines(".frame-data")]) {
    const [above, place, samples, weight] = line.split(" ").map(Number);
    const parent = frames[above];
    const depth = parent ? parent.depth + 1 : 0;
    const start = parent ? parent.filled : 0;
    if (parent) parent.filled += weight;
    frames.push({ parent, place: places[place], samples, weight, depth, start, filled: start });
  }
  return frames;
}

function frameBox(frame, left, width) {
  const box = document.createElement("div");
  box.frame = frame;
  box.className = "frame " + frame.place.kind;
  box.style.cssText = `left:${100 * left}%;width:${100 * width}%;` +
    `top:${frame.depth * ROW_PIXELS}px;--tint:${frame.place.tint}`;
  if (width > 0.02) {
    box.textContent = frame.place.name;
    box.tabIndex = 0;
  }
  return box;
}

function setUpFlame(flame) {
  const frames = readFrames(flame);
  const whole = frames[0];
  const [canvas, input, output, reset, detail] =
    [".view > div", "input", "output", "button", ".detail"].map((s) => flame.querySelector(s));

  function describe(frame) {
    detail.textContent = frame
      ? `${amount(frame.samples, frame.weight, whole)}: ${frame.place.name} (${frame.place.library})`
      : "Callers are above their callees. Click a frame to zoom in, and press Escape to go back.";
  }

  // A sample counts once, however many frames of its stack match.
  function search() {
    const wanted = input.value.toLowerCase();
    let samples = 0, weight = 0;
    for (const frame of frames.slice(1)) {
      frame.matches = wanted !== "" && frame.place.name.toLowerCase().includes(wanted);
      frame.isCounted = frame.matches || frame.parent.isCounted;
      if (frame.matches && !frame.parent.isCounted) {
        samples += frame.samples;
        weight += frame.weight;
      }
    }
    const bound = "thinned" in flame.dataset ? "at least " : "";
    output.textContent = wanted && `Matches: ${bound}${amount(samples, weight, whole)}`;
    flame.classList.toggle("searching", wanted !== "");
    for (const box of canvas.children) box.classList.toggle("match", !!box.frame.matches);
  }

  function zoom(top) {
    const boxes = document.createDocumentFragment();
    const inside = new Set([top]);
    let deepest = top.depth;

    for (let frame = top.parent; frame; frame = frame.parent)
      boxes.appendChild(frameBox(frame, 0, 1)).classList.add("caller");
    const topBox = boxes.appendChild(frameBox(top, 0, 1));
    for (const frame of frames) {
      const width = frame.weight / top.weight;
      if (!inside.has(frame.parent) || !(width >= NARROWEST)) continue;
      inside.add(frame);
      deepest = Math.max(deepest, frame.depth);
      boxes.appendChild(frameBox(frame, (frame.start - top.start) / top.weight, width));
    }
    canvas.replaceChildren(boxes);
    canvas.style.height = (deepest + 1) * ROW_PIXELS + "px";
    reset.disabled = top === whole;
    search();
    return topBox;
  }

  canvas.onclick = ({ target }) => target.frame && zoom(target.frame).focus();
  canvas.onkeydown = ({ key, target }) => key === "Enter" && target.click();
  canvas.onmouseover = ({ target }) => describe(target.frame);
  canvas.onmouseleave = () => describe(undefined);
  canvas.addEventListener("focusin", canvas.onmouseover);
  flame.onkeydown = ({ key }) => key === "Escape" && zoom(whole);
  reset.onclick = () => zoom(whole);
  input.oninput = search;
  describe(undefined);
  zoom(whole);
}

document.querySelectorAll(".flame").forEach(setUpFlame);
