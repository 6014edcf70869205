// Sums by function over a selection of samples. A sample counts once, however it recurses.
/* exported sumOfMatches, sumByFunction, sumCallers, sumCallees, sumLines, ownCosts, ownKey */

// Sums under the key that keyOf gives each frame, unless that is null. It does not recurse.
function sumTotals({ series, total }, keyOf) {
  const sums = new Map(), pending = [...series.frames[0].children];

  while (pending.length) {
    const next = pending.pop();
    if (!next.place) {
      next.isOnPath = false;
      continue;
    }
    if (!total.samples[next.index]) continue;
    const key = keyOf(next);
    if (key !== null) {
      if (!sums.has(key)) sums.set(key, { key, samples: 0, weight: 0, isOnPath: false });
      const sum = sums.get(key);
      if (!sum.isOnPath) {
        sum.samples += total.samples[next.index];
        sum.weight += total.weight[next.index];
        sum.isOnPath = true;
        pending.push(sum); // comes up again once the frame's callees are done
      }
    }
    for (const child of next.children) pending.push(child);
  }
  return [...sums.values()].sort((a, b) => b.weight - a.weight);
}

function sumOfMatches(selection, matches) {
  return sumTotals(selection, (frame) => matches(frame.place) || null)[0] || { samples: 0, weight: 0 };
}

// Each has its total, and its own part in `self`.
function sumByFunction(selection) {
  const sums = sumTotals(selection, ({ place }) => (place.kind === "thread" ? null : place));
  const selves = new Map(sums.map((sum) => [sum.key, sum.self = { samples: 0, weight: 0 }]));

  for (const { index, place } of selection.series.frames) {
    const self = selves.get(place);
    if (!self) continue;
    self.samples += selection.self.samples[index];
    self.weight += selection.self.weight[index];
  }
  return sums.sort((a, b) => b.self.weight - a.self.weight || b.weight - a.weight);
}

// What functions cost themselves, under keys that two builds share. `scale` gives the cost of a run.
function ownCosts({ series, self }) {
  const costs = new Map(), scale = series.scale / series.runs;

  for (const { index, place } of series.frames) {
    if (!self.samples[index] || place.kind === "thread") continue;
    const key = ownKey(place);
    if (!costs.has(key)) costs.set(key, { place, library: place.library, samples: 0, weight: 0, scale });
    if (costs.get(key).library !== place.library) costs.get(key).library = "several";
    costs.get(key).samples += self.samples[index];
    costs.get(key).weight += self.weight[index];
  }
  return costs;
}

function ownKey({ key, kind, library }) {
  return kind === "unnamed" ? `${key} ${library}` : key;
}

function sumCallers(selection, place) {
  const isCall = (frame) => frame.place === place && frame.parent.place.kind !== "thread";
  return sumTotals(selection, (frame) => (isCall(frame) ? frame.parent.place : null));
}

function sumCallees(selection, place) {
  return sumTotals(selection, (frame) => (frame.parent.place === place ? frame.place : null));
}

// Of the samples that end in the function.
function sumLines({ series, groups }, place) {
  const sums = new Map();

  for (const { cells } of groups)
    for (let at = 0; at < cells.length; at += 4) {
      if (series.frames[cells[at]].place !== place) continue;
      const key = series.lines[cells[at + 3]];
      if (!sums.has(key)) sums.set(key, { key, samples: 0, weight: 0 });
      sums.get(key).samples += cells[at + 1];
      sums.get(key).weight += cells[at + 2];
    }
  return [...sums.values()].sort((a, b) => b.weight - a.weight);
}
