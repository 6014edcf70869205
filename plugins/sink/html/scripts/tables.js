// Keeps tables of figures within a narrow screen.
/* exported stackTables */

// Where a row is wider than the screen, it wraps, and each cell bears its column's heading.
function stackTables(selector) {
  const isNarrow = matchMedia("screen and (max-width: 700px)").matches;

  for (const box of document.querySelectorAll(selector)) {
    const [headings, ...rows] = box.querySelector("table").rows;

    box.classList.remove("stacked");
    if (!isNarrow || box.scrollWidth <= box.clientWidth || !headings.querySelector("th")) continue;
    for (const row of rows)
      for (const cell of row.cells) cell.dataset.heading = headings.cells[cell.cellIndex].textContent;
    box.classList.add("stacked");
  }
}
