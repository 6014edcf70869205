// What is shown of the profile, as the URL's fragment holds it. Every field is a text, "" if unset.
/* exported EMPTY_VIEW, readView, writeView, stepBack */

const FIELDS = [
  "workload", "event", "thread", "tid", "baseline", "from", "to", "inverted", "zoom", "search", "function", "library",
];
const EMPTY_VIEW = Object.fromEntries(FIELDS.map((field) => [field, ""]));

// What Escape undoes, first things first.
const STEPS = [["search"], ["zoom"], ["function", "library"], ["from", "to"], ["thread", "tid"]];

// null if the fragment is no view, but names a section or nothing.
function readView(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  return fragment.includes("=") ? Object.fromEntries(FIELDS.map((field) => [field, given.get(field) || ""])) : null;
}

function writeView(view) {
  const fragment = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  try {
    history.replaceState(null, "", `#${fragment}`);
  } catch (refusal) {
    // A sandboxed frame, as some CI servers use for artifacts, has no URL of its own to change.
  }
}

// The change that undoes one step; null if there is none to undo.
function stepBack(view) {
  const step = STEPS.find((fields) => fields.some((field) => view[field]));
  return step ? Object.fromEntries(step.map((field) => [field, ""])) : null;
}
