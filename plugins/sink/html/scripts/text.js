// Numbers in words, and elements whose text stays text.
/* exported percent, plural, duration, quantity, byId, element, tableOf */

function percent(share) {
  if (!Number.isFinite(share)) return "-";
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(1)}%`;
}

function plural(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

function rounded(value, digits) {
  const whole = Math.abs(value) >= 10 ** digits;
  return value.toLocaleString("en-US", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

function duration(ns, digits = 4) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([least]) => Math.abs(ns) >= least) || [1, "ns"];
  return ns ? `${rounded(ns / size, digits)} ${unit}` : "0";
}

function quantity(value, unit) {
  return unit === "ns" ? duration(value) : `${rounded(value, 4)} ${unit || "events"}`;
}

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// A column is [heading, class]; a row is its cells' contents.
function tableOf(columns, rows) {
  const line = (tag, cells) => element("tr", "", ...cells.map((cell, i) => element(tag, columns[i][1], cell)));
  const body = element("tbody", "", line("th", columns.map(([heading]) => heading)));
  for (const cells of rows) body.append(line("td", cells));
  return element("div", "table", element("table", "", body));
}
