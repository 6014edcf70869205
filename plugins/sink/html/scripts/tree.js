// The boxes of a flame graph. They are made only when asked for, since most are never seen.
/* global ownCosts, ownKey */
/* exported treeOf, childrenOf, changeOf, ownChangeOf */

// A change of fewer standard errors than this is within what sampling alone gives.
const NOISE = 3;
const NOTHING = { weight: 0, samples: 0 };
const NAMELESS = { name: "[no name]", library: "several places" };

// A box holds strands: frames that lie in it, each with the frame whose sums it brings.
function boxOf(tree, parent, place) {
  const depth = parent ? parent.depth + 1 : 0;
  return { tree, parent, place, depth, frames: [], sources: [], samples: 0, weight: 0, start: 0, children: null };
}

// Two builds have other names for their threads and functions, so a comparison looks past those.
function treeOf(selection, { isInverted, isCompared }) {
  const root = boxOf({ selection, isInverted, isCompared }, null, selection.series.places[0]);
  return Object.assign(root, { samples: selection.samples, weight: selection.weight });
}

function eachStrandBelow(box, visit) {
  const { selection: { series, self }, isInverted, isCompared } = box.tree;
  const whole = series.frames[0];

  if (!isInverted) {
    const frames = box.parent ? box.frames : isCompared ? whole.children : [whole];
    for (const frame of frames) for (const child of frame.children) visit(child, child.index);
  } else if (!box.parent) {
    for (const frame of series.frames) if (self.samples[frame.index]) visit(frame, frame.index);
  } else {
    box.frames.forEach(({ parent }, i) => {
      if (parent !== whole && !(isCompared && parent.parent === whole)) visit(parent, box.sources[i]);
    });
  }
}

function groupChildren(box) {
  const { selection, isInverted, isCompared } = box.tree;
  const sums = isInverted ? selection.self : selection.total;
  const groups = new Map();

  eachStrandBelow(box, (frame, source) => {
    if (!sums.samples[source]) return;
    const key = isCompared ? frame.place.key : frame.place;
    if (!groups.has(key)) groups.set(key, boxOf(box.tree, box, frame.place));
    const child = groups.get(key);
    if (frame.place !== child.place && frame.place.kind === "unnamed") child.place = { ...child.place, ...NAMELESS };
    child.frames.push(frame);
    child.sources.push(source);
    child.samples += sums.samples[source];
    child.weight += sums.weight[source];
  });
  return groups;
}

// Heaviest first. Where the box has a `twin` in the baseline, so do those that are there too.
function childrenOf(box) {
  if (box.children) return box.children;
  const twins = box.twin ? groupChildren(box.twin) : new Map();
  let start = box.start;

  box.children = [...groupChildren(box).values()].sort((a, b) => b.weight - a.weight);
  for (const child of box.children) {
    child.start = start;
    child.twin = twins.get(child.place.key);
    start += child.weight;
  }
  return box.children;
}

// The weights of one run on each side. A side is a sum, which may be missing, and its tree.
function compare(...sides) {
  const [[now, nowError], [before, beforeError]] = sides.map(([{ weight, samples } = NOTHING, { selection }]) => {
    const { runs, scale } = selection.series;
    // With no sample here, the error is that of one sample of the usual weight.
    const error = samples ? weight / Math.sqrt(samples) : selection.weight / selection.samples || 0;
    return [weight * scale / runs, error * scale / runs];
  });

  return { now, before, isClear: Math.abs(now - before) > NOISE * Math.hypot(nowError, beforeError) };
}

// Of a box with its callees, against the baseline whose root is given.
function changeOf(box, baseline) {
  return compare([box, box.tree], [box.twin, baseline.tree]);
}

// Of its function's own cost, wherever that is called: recursion spreads a change over many boxes.
function ownChangeOf(box, baseline) {
  return compare(...[box.tree, baseline.tree].map((tree) => {
    tree.ownCosts = tree.ownCosts || ownCosts(tree.selection);
    return [tree.ownCosts.get(ownKey(box.place)), tree];
  }));
}
