"use strict";

const root = document.documentElement;
root.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.getElementById("theme").onclick = () => root.classList.toggle("dark");

// A bar behind each hot spot's own share.
for (const cell of document.querySelectorAll(".hot td:first-child")) {
  const share = parseFloat(cell.textContent.replace(">", "")) || 0;
  cell.style.setProperty("--share", share + "%");
}
