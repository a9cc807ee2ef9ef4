// The tool tip of a word, an arc, an entity or a phrase.

import { byId, element } from "./dom.js";

const GAP = 8;
const tip = byId("tip");
let pointed;

// Null hides the tip.
export function point(part) {
  if (part === pointed) return;
  pointed?.classList.remove("pointed");
  pointed = part;
  tip.hidden = !part;
  if (!part) return;
  part.classList.add("pointed");
  const [first, ...others] = part.dataset.tip.split("\n");
  tip.replaceChildren(element("strong", {}, first), ...others.map((line) => element("div", {}, line)));
  place();
}

// The box around the lettering of some parts. A part without any counts whole.
function around(...parts) {
  const boxes = parts
    .flatMap((part) => (part.querySelector("text") ? [...part.querySelectorAll("text")] : part))
    .map((each) => each.getBoundingClientRect());
  const [least, most] = [Math.min, Math.max].map((pick) => (side) => pick(...boxes.map((box) => box[side])));
  return { top: least("top"), bottom: most("bottom"), middle: (least("left") + most("right")) / 2 };
}

// The words that a part is about: an arc's dependent, or those of an entity, a token or a phrase.
function wordsOf(part) {
  const { word, arc, entity, token, span } = part.dataset;
  const [first, last = first] = (word ?? arc ?? entity ?? token ?? span).split("-").map(Number);
  const words = [...part.closest("svg").querySelectorAll("[data-word]")];
  return words.filter(({ dataset }) => first <= dataset.word && dataset.word <= last);
}

// The tip goes above or below the part and its words, whichever is nearer and fits the window.
// If neither fits, it clears only the part.
function place() {
  const { offsetWidth: width, offsetHeight: height } = tip;
  const own = around(pointed);
  const tops = [around(pointed, ...wordsOf(pointed)), own].flatMap((box) => {
    const sides = [box.bottom + GAP, box.top - GAP - height];
    return box.bottom - own.bottom > own.top - box.top ? sides.reverse() : sides;
  });
  const room = document.documentElement.clientWidth - width - GAP;
  tip.style.left = `${Math.max(GAP, Math.min(room, own.middle - width / 2))}px`;
  tip.style.top = `${tops.find((top) => top >= 0 && top + height <= innerHeight) ?? tops[0]}px`;
}

// The tip follows its part, until that scrolls out of its picture.
function follow({ target }) {
  if (!pointed) return;
  const view = pointed.closest(".picture");
  const { left, right } = view.getBoundingClientRect();
  const { middle } = around(pointed);
  if (target === view && (middle < left || middle > right)) point(null);
  else place();
}

addEventListener("scroll", follow, true);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") point(null);
});
