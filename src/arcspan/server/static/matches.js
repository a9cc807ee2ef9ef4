// Going from match to match, with the bar's buttons or the keys N and P.

import { byId, counted } from "./dom.js";
import { reveal } from "./pictures.js";

const [bar, position, previous, next] = ["matches", "position", "previous", "next"].map(byId);
let matches = [];
let current = null;
let limit = "";

// `found` holds the matches of the drawn sentences, each with its card and its index in that card.
export function setMatches(found, total) {
  [matches, current] = [found, null];
  limit = found.length < total ? " drawn" : "";
  bar.hidden = !found.length;
  position.textContent = counted(found.length, "match", "matches") + limit;
}

function partOf({ card, tree, first, last, label }) {
  const view = card.querySelector(`.${tree}`);
  if (label === null) return view.querySelector(`[data-word="${first}"]`);
  const phrases = [...view.querySelectorAll(`[data-span="${first}-${last}"]`)];
  return phrases.find((phrase) => phrase.textContent === label) ?? phrases[0];
}

function inSight(shown) {
  const { top, bottom } = shown.getBoundingClientRect();
  return top >= bar.getBoundingClientRect().bottom && bottom <= innerHeight;
}

// Scrolls a picture sideways to a word.
function centre(view, word) {
  const { left } = view.querySelector(`[data-word="${word}"] text`).getBoundingClientRect();
  view.scrollLeft += left - view.getBoundingClientRect().left - view.clientWidth / 3;
}

// Goes one match forward (1) or back (-1), around the ends, and gives its part of the tree.
export function step(direction) {
  if (!matches.length) return null;
  current = ((current ?? (direction > 0 ? -1 : 0)) + direction + matches.length) % matches.length;
  position.textContent = `Match ${(current + 1).toLocaleString("en")} of ${matches.length.toLocaleString("en")}${limit}`;
  const match = matches[current];
  const lines = match.card.querySelectorAll("li");
  const shown = [lines[Math.min(match.index, lines.length - 1)], partOf(match)];
  for (const old of document.querySelectorAll("[aria-current]")) old.ariaCurrent = null;
  for (const each of shown) each.ariaCurrent = true;
  if (!shown.every(inSight)) match.card.scrollIntoView();
  for (const view of match.card.querySelectorAll(".picture")) centre(view, match.first);
  reveal(shown[1]);
  return shown[1];
}

previous.onclick = () => step(-1);
next.onclick = () => step(1);
addEventListener("keydown", (event) => {
  const direction = { n: 1, N: 1, p: -1, P: -1 }[event.key];
  const typing = event.target.matches("textarea, select, [type=text]");
  if (!direction || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  step(direction)?.closest(".picture").focus({ preventScroll: true });
});
