// The one tooltip, for the pointer and the keyboard alike.
/* global element */
/* exported showTip, showTipAt, hideTip */

const tip = element("div", "");
tip.id = "tip";
tip.hidden = true;
tip.setAttribute("role", "status");
document.querySelector("main").append(tip);

// Beside that point of the window, and never beyond its edges. The first line is the heading.
function showTip(x, y, [heading, ...lines]) {
  const GAP = 14, MARGIN = 4;
  const { clientWidth, clientHeight } = document.documentElement;

  tip.replaceChildren(element("b", "", heading), ...lines.map((line) => element("div", "", line)));
  tip.hidden = false;
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  const top = y + GAP + height < clientHeight ? y + GAP : Math.min(y - GAP, clientHeight) - height;
  tip.style.left = `${Math.max(MARGIN, Math.min(x + GAP, clientWidth - width - MARGIN))}px`;
  tip.style.top = `${Math.max(MARGIN, top)}px`;
}

function showTipAt(target, lines) {
  const box = target.getBoundingClientRect();
  showTip(box.left + Math.min(box.width / 2, 60), box.top + box.height / 2, lines);
}

function hideTip() {
  tip.hidden = true;
}

document.addEventListener("focusout", hideTip);
document.addEventListener("wheel", hideTip, { passive: true });
document.addEventListener("touchmove", hideTip, { passive: true });
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") hideTip();
});
