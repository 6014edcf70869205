// What the reader is told beside the flame graph.
/* global changeOf, element, percent, quantity, sumOfMatches */
/* exported brokenStackNotes, differenceKey, flameHelp, timelineHelp */

const BROKEN_STACKS = {
  truncated: "is under [truncated]: those stacks were deeper than what was recorded of them, so their outer " +
    "callers are missing.",
  unmapped: "has [unknown] in its stack: an address where no code is known. Mostly, code without frame pointers " +
    "led there, and the callers beyond it are missing or wrong. Sample with callchain = dwarf, or build with " +
    "-fno-omit-frame-pointer.",
};

function brokenStackNotes(selection) {
  const { hasStacks, places } = selection.series;

  return Object.entries(BROKEN_STACKS).flatMap(([kind, words]) => {
    const isBroken = (place) => place.kind === kind;
    const share = hasStacks && places.some(isBroken) && sumOfMatches(selection, isBroken).weight / selection.weight;
    return share ? element("p", "note", element("b", "caution", "broken stacks:"), ` ${percent(share)} ${words}`) : [];
  });
}

function timelineHelp({ places }) {
  const waits = places.some((place) => place.kind === "wait") ? " A wait counts wholly at its end." : "";
  return `Drag to narrow the profile, or use Shift and the arrow keys.${waits}`;
}

function flameHelp({ isInverted }) {
  const order =
    isInverted ? "The top row is where the samples lie, and callers are below." : "Callers are above their callees.";
  return `${order} A click or Enter zooms in, the arrow keys move, and Escape goes back a step.`;
}

function differenceKey(root, { workload, baseline }) {
  const sides = [root, root.twin].map(({ tree }) => tree.selection.series);
  const { now, before } = changeOf(root, root.twin);
  const { unit } = sides[0];

  return [
    `A run has ${quantity(now, unit)} in ${workload}, and ${quantity(before, unit)} in ${baseline}. `,
    `Widths are those of ${workload}. A full colour marks a function that itself costs `,
    element("span", "swatch own more", "more"), " or ", element("span", "swatch own less", "less"),
    ", and deepens with the factor. A pale one marks ",
    element("span", "swatch more", "more"), " or ", element("span", "swatch less", "less"), " with callees. Grey is ",
    element("span", "swatch same", "the same"),
    `, within the error of sampling. Noise between runs comes on top. Swap sides to see what only ${baseline} has.`,
    sides.some((side) => side.isThinned) ? " A frame that looks new may have been thinned out of the other side." : "",
  ];
}
