// Tables of functions: the hot spots, and the callers, callees and lines of the chosen one.
/* global element, tableOf, percent, plural, quantity */
/* global sumByFunction, sumCallers, sumCallees, sumLines, sumOfMatches, ownCosts */
/* exported linkCauses, linkHotSpots, drawHotSpots, drawBothSides, drawFunction, markHotSpots, walkRows */

const MOST_HOT_SPOTS = 200;
const MOST_RELATIVES = 50;
const HOT_COLUMNS = [
  ["self", "bold right"], ["total", "right"], ["samples", "right"], ["library", "dim shrink"], ["symbol", "shrink"],
];
const RELATIVE_COLUMNS = [["share", "right"], ["samples", "right"], ["name", "shrink"]];

function functionButton(place, ...words) {
  const button = element("button", "link", ...words);
  button.place = place;
  return button;
}

// A bar behind each hot spot's own share.
function drawShares(hot) {
  for (const cell of hot.querySelectorAll("td:first-child"))
    cell.style.setProperty("--share", `${parseFloat(cell.textContent.replace(">", "")) || 0}%`);
}

// The table that is in the page has columns that only perfrig can work out, so it stays.
function linkHotSpots(hot, places) {
  drawShares(hot);
  if (!("places" in hot.dataset)) return;
  const numbers = hot.dataset.places.split(" ");
  hot.querySelectorAll("td:last-child").forEach((cell, i) => {
    cell.append(functionButton(places[numbers[i]], ...cell.childNodes));
  });
}

// Each function of a table of changes leads to its frames in the differential graph.
function linkCauses() {
  for (const link of document.querySelectorAll(".causes > .to-profile"))
    for (const { rows: [headings, ...rows] } of link.parentNode.querySelectorAll("table")) {
      const column = [...headings.cells].findIndex((cell) => cell.textContent === "function");

      for (const cell of rows.map((row) => row.cells[column])) {
        const href = `${link.hash}&function=${encodeURIComponent(cell.textContent)}`;
        cell.append(Object.assign(element("a", "", ...cell.childNodes), { href }));
      }
    }
}

// It gives costs and no verdicts: those are under Changes, with their intervals.
function drawBothSides(hot, selection, old, { workload, baseline }) {
  const [now, before] = [selection, old].map(ownCosts);
  const amount = (costs, key) => (costs.has(key) ? costs.get(key).weight * costs.get(key).scale : 0);
  const larger = (key) => Math.max(amount(now, key), amount(before, key));
  const shown = (costs, key) => (costs.has(key) ? quantity(amount(costs, key), selection.series.unit) : "-");
  const keys = [...new Set([...now.keys(), ...before.keys()])].sort((a, b) => larger(b) - larger(a));
  const rows = keys.slice(0, MOST_HOT_SPOTS).map((key) => {
    const { place, library, weight } = now.get(key) || { ...before.get(key), weight: 0 };
    const isNamed = place.kind !== "unnamed", label = isNamed ? place.lastingName : "[no name]";
    const name = isNamed && now.has(key) ? functionButton(place, label) : label;
    return [percent(weight / selection.weight), shown(now, key), shown(before, key), library, name];
  });
  const columns = [HOT_COLUMNS[0], ["now", "right"], ["before", "right"], ...HOT_COLUMNS.slice(3)];

  hot.replaceChildren(
    element("h4", "", "Hot spots of both sides"),
    element("p", "hint", `A function's own cost in a run: now in ${workload}, and before in ${baseline}. ` +
      "A dash means that no sample there has this name."),
    tableOf(columns, rows));
  if (rows.length < keys.length) hot.append(element("p", "hint", `The first ${rows.length} of ${keys.length} rows.`));
  drawShares(hot);
}

function drawHotSpots(hot, selection) {
  const sums = sumByFunction(selection);
  const hasColumn = (cell, i) => i !== 1 || selection.series.hasStacks;
  const rows = sums.slice(0, MOST_HOT_SPOTS).map(({ key, self, weight }) => [
    percent(self.weight / selection.weight), percent(weight / selection.weight),
    self.samples.toLocaleString("en-US"), key.library, functionButton(key, key.name),
  ].filter(hasColumn));

  hot.replaceChildren(
    element("h4", "", `Hot spots of the ${plural(selection.samples, "sample")} chosen`),
    tableOf(HOT_COLUMNS.filter(hasColumn), rows));
  if (rows.length < sums.length) hot.append(element("p", "hint", `The first ${rows.length} of ${sums.length} rows.`));
  drawShares(hot);
}

// A table is one stop for Tab; the arrow keys do the rest.
function markHotSpots(hot, chosen) {
  const buttons = [...hot.querySelectorAll("button")];
  const stop = buttons.find((button) => button.place === chosen) || buttons[0];

  for (const button of buttons) {
    button.tabIndex = button === stop ? 0 : -1;
    button.closest("tr").classList.toggle("chosen", button.place === chosen);
  }
}

function walkRows(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step || !event.target.place) return;
  const buttons = [...event.target.closest("table").querySelectorAll("button")];
  (buttons[buttons.indexOf(event.target) + step] || event.target).focus();
  event.preventDefault();
}

function relatives(title, sums, selection, absence) {
  const rows = sums.slice(0, MOST_RELATIVES).map(({ key, weight, samples }) => [
    percent(weight / selection.weight), samples.toLocaleString("en-US"), key.name ? functionButton(key, key.name) : key,
  ]);
  const part = element("div", title.toLowerCase().replace(" ", "-"), element("h5", "", title));

  part.append(rows.length ? tableOf(RELATIVE_COLUMNS, rows) : element("p", "hint", absence));
  if (rows.length < sums.length) part.append(element("p", "hint", `The first ${rows.length} of ${sums.length}.`));
  markHotSpots(part, null);
  return part;
}

function drawFunction(panel, selection, place) {
  const hadFocus = panel.contains(document.activeElement);

  panel.classList.toggle("empty", !place);
  if (!place) {
    panel.replaceChildren(element("p", "hint", "Choose a hot spot or a frame, to see its callers, callees and lines."));
    if (hadFocus) document.querySelector(".series:not(.away) .hot:not([hidden]) [tabindex='0']").focus();
    return;
  }

  const { series } = selection;
  const lines = sumLines(selection, place);
  const self = lines.reduce((sum, line) => sum + line.weight, 0);
  const total = sumOfMatches(selection, (other) => other === place).weight;
  const share = (weight) => `${series.isThinned ? "at least " : ""}${percent(weight / selection.weight)}`;
  const heading = element("h4", "", place.name);
  const absence = series.hasStacks ? "None was sampled." : "The samples have no stacks.";
  const hasLines = lines.some((line) => line.key !== series.lines[0]);

  panel.replaceChildren(
    heading,
    element("p", "hint", `${place.library}: self ${share(self)}${series.hasStacks ? `, total ${share(total)}` : ""}`),
    relatives("Callers", sumCallers(selection, place), selection, absence),
    relatives("Callees", sumCallees(selection, place), selection, absence),
    relatives("Hot lines", hasLines ? lines : [], selection,
      lines.length ? "No line is known: build with -g." : "No sample lies in its own code."));
  heading.tabIndex = -1;
  if (hadFocus) heading.focus();
}
