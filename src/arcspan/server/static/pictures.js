// A tree at its full size, whose parts the pointer and the arrow keys reach.

import { element } from "./dom.js";
import { point } from "./tips.js";

const cursors = new WeakMap(); // for each picture, the part from which the arrow keys go on
let pointerPlace;

const stopsOf = (view) => [...view.querySelectorAll("[data-tip]:not([data-arc])")];

export function picture(source, label) {
  const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  for (const title of svg.querySelectorAll("g > title")) {
    title.parentNode.dataset.tip = title.textContent;
    title.remove();
  }
  const view = element("div", { className: "picture", tabIndex: 0, role: "group", ariaLabel: label }, svg);
  view.setAttribute("aria-describedby", "help");
  view.onblur = () => point(null);
  view.onkeydown = (event) => {
    const stops = stopsOf(view);
    const at = stops.indexOf(cursors.get(view));
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: stops.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const part = stops[Math.max(0, Math.min(next, stops.length - 1))];
    reveal(part);
    point(part);
  };
  return view;
}

// Scrolls to a part's lettering, and lets the arrow keys go on from there.
export function reveal(part) {
  cursors.set(part.closest(".picture"), part);
  (part.querySelector("text:last-of-type") ?? part).scrollIntoView({ block: "nearest", inline: "center" });
}

function pointAt({ target }) {
  const part = target.closest("[data-tip]");
  if (part && !part.dataset.arc) cursors.set(part.closest(".picture"), part);
  point(part);
}

// When a tree scrolls under a resting mouse, browsers send events as if the mouse had moved.
addEventListener("pointermove", (event) => {
  const place = `${event.clientX} ${event.clientY}`;
  if (place !== pointerPlace && event.pointerType !== "touch") pointAt(event);
  pointerPlace = place;
});
addEventListener("click", pointAt);
document.documentElement.onmouseleave = () => point(null);
