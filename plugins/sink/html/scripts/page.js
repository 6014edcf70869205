// The theme, the links to sections, and what tables and printing need.
/* global stackTables */
/* exported goTo, letScroll */

const THEME_KEY = "perfrig-theme";

// A browser may refuse storage to a file, and then the choice lasts as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch (refusal) {
    return null;
  }
}

function setUpTheme() {
  const classes = document.documentElement.classList;
  const chosen = withStorage((storage) => storage.getItem(THEME_KEY));

  classes.toggle("dark", chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  document.getElementById("theme").addEventListener("click", () => {
    const theme = classes.toggle("dark") ? "dark" : "light";
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
  });
}

function goTo(section) {
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

// A table is a stop for Tab only if there is something to scroll.
function letScroll(parent) {
  const overflows = (box) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight;
  const boxes = [...parent.querySelectorAll(".table")].map((box) => [box, overflows(box)]);

  for (const [box, scrolls] of boxes) {
    if (scrolls) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  }
}

// The fragment holds the view of the profile, so a link to a section leaves it alone.
function setUpLinks() {
  for (const link of document.querySelectorAll("nav a"))
    link.addEventListener("click", (event) => {
      if (!location.hash.includes("=")) return;
      event.preventDefault();
      goTo(document.getElementById(link.hash.slice(1)));
    });
}

function setUpPrinting() {
  let folded = [];

  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("details.more:not([open])")];
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
  });
}

setUpTheme();
setUpLinks();
setUpPrinting();
for (const moment of ["load", "resize"])
  addEventListener(moment, () => {
    stackTables(".causes .table, #Summary .table");
    letScroll(document);
  });
