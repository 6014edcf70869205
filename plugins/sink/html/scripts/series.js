// The samples of one event in one workload, from the text that stacks.c writes.
/* exported readSeries, findFunction, selectSamples, activityOf */

function numberReader(text) {
  let at = 0;
  return {
    isDone: () => at >= text.length,
    next() {
      let number = 0;
      for (let scale = 1; ; scale *= 32) {
        const bits = text.charCodeAt(at++) - 63;
        number += (bits & 31) * scale;
        if (!(bits >= 32)) return number;
      }
    },
  };
}

// The key is the same in two builds. Nameless code has one key, since its addresses move.
function readPlace([kind, library, name, lastingName = name], index) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 997;
  const key = `${kind} ${kind === "unnamed" ? "" : lastingName}`;
  return { index, kind, library, name, lastingName, key, tint: hash / 997 };
}

// The whole comes first, and every frame after its parent.
function readFrames(text, places) {
  const frames = [{ index: 0, parent: null, place: places[0], children: [] }];
  for (const numbers = numberReader(text); !numbers.isDone();) {
    const index = frames.length, parent = frames[index - numbers.next()];
    frames.push({ index, parent, place: places[numbers.next()], children: [] });
    parent.children.push(frames[index]);
  }
  return frames;
}

// A group is the cells of one thread in one slice; a cell is four numbers.
function readGroups(text, hasLines) {
  const groups = [];
  for (const numbers = numberReader(text); !numbers.isDone();) {
    const group = { slice: numbers.next(), thread: numbers.next(), weight: 0, samples: 0 };
    const least = numbers.next(), weightsDiffer = numbers.next();
    const cells = group.cells = new Float64Array(4 * numbers.next());
    for (let at = 0, frame = 0; at < cells.length; at += 4) {
      const step = numbers.next();
      cells[at] = frame += step >> 1;
      group.samples += cells[at + 1] = step & 1 ? numbers.next() : 1;
      group.weight += cells[at + 2] = least * cells[at + 1] + (weightsDiffer ? numbers.next() : 0);
      cells[at + 3] = hasLines ? numbers.next() : 0;
    }
    groups.push(group);
  }
  return groups;
}

function readSeries(article) {
  const text = (name) => article.querySelector(`.${name}-data`).textContent;
  const entries = (name) => text(name).split("\n").slice(1).map((line) => line.split("\t"));
  const { slices, width } = article.querySelector(".cell-data").dataset;
  const places = [["thread", "all threads", "all"], ...entries("place")].map(readPlace);
  const lines = ["no line known", ...entries("line").map(([line, file]) => `${file}:${line}`)];

  return {
    places,
    lines,
    threads: entries("thread").map(([tid, name]) => ({ tid, name })),
    frames: readFrames(text("frame"), places),
    groups: readGroups(text("cell"), lines.length > 1),
    sliceCount: Number(slices),
    sliceNs: Number(width),
    runs: Number(article.dataset.runs),
    unit: article.dataset.unit,
    scale: Number(article.dataset.scale),
    hasStacks: "stacks" in article.dataset,
    hasWeights: !("unweighed" in article.dataset),
    isThinned: places.some((place) => place.kind === "thinned"),
  };
}

// A check's cause has only the lasting name.
function findFunction({ places }, name, library) {
  const functions = places.filter((place) => place.kind !== "thread" && [place.library, ""].includes(library));
  return functions.find((place) => place.name === name) || functions.find((place) => place.lastingName === name);
}

// For each frame, the samples that end in it, and those that pass through it too.
function selectSamples(series, takes) {
  const count = series.frames.length;
  const sums = () => ({ samples: new Float64Array(count), weight: new Float64Array(count) });
  const groups = series.groups.filter(takes), self = sums(), total = sums();

  for (const { cells } of groups)
    for (let at = 0; at < cells.length; at += 4) {
      self.samples[cells[at]] += cells[at + 1];
      self.weight[cells[at]] += cells[at + 2];
    }
  for (const field of ["samples", "weight"]) {
    total[field].set(self[field]);
    for (let i = count - 1; i > 0; i--) total[field][series.frames[i].parent.index] += total[field][i];
  }
  return { series, groups, self, total, samples: total.samples[0], weight: total.weight[0] };
}

function activityOf(series, takes) {
  const slices = Array.from({ length: series.sliceCount }, () => ({ samples: 0, weight: 0 }));
  for (const group of series.groups.filter(takes)) {
    const slice = slices[Math.min(group.slice, slices.length - 1)];
    slice.samples += group.samples;
    slice.weight += group.weight;
  }
  return slices;
}
