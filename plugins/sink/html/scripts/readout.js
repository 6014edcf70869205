// The values in a chart, under the pointer or by the arrow keys.
/* global showTip, showTipAt, hideTip */

const MOST_LINES_READ = 12;

// A stop is something to read: show(point) marks it and gives its lines.
function stopsOfMarks(chart) {
  return [...chart.querySelectorAll("[data-tip]")].map((mark) => ({
    mark,
    lines: () => [mark.dataset.tip],
    distance(x, y) {
      const box = mark.getBoundingClientRect();
      return Math.hypot(x - box.left - box.width / 2, Math.max(box.top - y, y - box.bottom, 0));
    },
  }));
}

// The steps of a line's path, with the times and values that plots.c gives in the same order.
function readTrack(track) {
  const words = track.dataset.steps.split(";");
  const path = track.querySelector(".line").getAttribute("d");
  return [...path.matchAll(/[ML](\d+) \d+H(\d+)/g)].map(([, left, right], i) => {
    const [span, value] = words[i].split("=");
    return { name: track.dataset.name, left: Number(left), right: Number(right), span, value };
  });
}

function stopsOfTracks(chart) {
  const tracks = [...chart.querySelectorAll(".track")].map(readTrack);
  const middles = new Set(tracks.flat().map((step) => (step.left + step.right) / 2));
  const cursor = chart.querySelector(".cursor");
  const { time, unit } = cursor.dataset;

  function linesAt(x) {
    const steps = tracks.map((track) => track.find((step) => step.left <= x && x <= step.right)).filter(Boolean);
    const lines = steps.map((step) => `${step.name && `${step.name}: `}${step.value} ${unit}`.trim());
    const more = lines.splice(MOST_LINES_READ).length;
    cursor.setAttribute("transform", `translate(${x})`);
    return [`${steps[0].span} ${time}`, ...lines, ...(more ? [`and ${more} more`] : [])];
  }

  return [...middles].sort((a, b) => a - b).map((x) => ({
    mark: cursor,
    lines: () => linesAt(x),
    distance: (pointer, y, matrix) => Math.abs(pointer - (matrix.a * x + matrix.e)),
  }));
}

function setUpReadout(chart) {
  let stops = null, at = -1;

  function moveTo(choose) {
    stops = stops || (chart.querySelector(".cursor") ? stopsOfTracks(chart) : stopsOfMarks(chart));
    leave();
    at = Math.max(0, Math.min(choose(), stops.length - 1));
    stops[at].mark.classList.add("read");
    return stops[at];
  }

  function leave() {
    if (at >= 0) stops[at].mark.classList.remove("read");
    hideTip();
  }

  function point({ clientX, clientY }) {
    const stop = moveTo(() => {
      const matrix = chart.getScreenCTM();
      const distances = stops.map((each) => each.distance(clientX, clientY, matrix));
      return distances.indexOf(Math.min(...distances));
    });
    showTip(clientX, clientY, stop.lines());
  }

  chart.tabIndex = 0;
  chart.addEventListener("pointermove", point);
  chart.addEventListener("click", point);
  chart.addEventListener("mouseleave", leave);
  chart.addEventListener("focusout", leave);
  chart.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const stop = moveTo(() => next);
    showTipAt(stop.mark, stop.lines());
  });
}

// Without scripts, the browser shows a mark's title; with them, that would be a second tooltip.
for (const title of document.querySelectorAll("figure svg * > title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.remove();
}
for (const chart of document.querySelectorAll("figure svg"))
  if (chart.querySelector("[data-tip], .cursor")) setUpReadout(chart);
