// A sentence's card: its text, its confidence, its matches and its trees.

import { download, element } from "./dom.js";
import { picture } from "./pictures.js";

const TREES = { dependency: "Dependencies", constituency: "Constituents" };

function figure(sentence, kind) {
  const label = `${TREES[kind]} of sentence ${sentence.number}`;
  const save = element("button", {
    type: "button",
    ariaLabel: `Download SVG: ${label}`,
    onclick: () => download(`${kind}-${sentence.number}.svg`, "image/svg+xml", sentence[kind]),
  }, "Download SVG");
  const caption = element("figcaption", {}, element("span", {}, TREES[kind]), save);
  return element("figure", { className: kind }, caption, picture(sentence[kind], label));
}

function listed({ context: [before, own, after], named }) {
  const names = named.map(([name, value]) => element("span", { className: "named" }, element("b", {}, name), ` ${value}`));
  return element("li", { dir: "auto" }, before, element("mark", {}, own), after, " ", ...names);
}

function confidence(probability) {
  const title = "The probability that the whole dependency tree is right";
  return element("p", { className: "confidence", title }, `confidence ${probability.toFixed(2)}`);
}

export function card(sentence) {
  const rest = sentence.matches.length - sentence.listed.length;
  return element("section", { className: "card sentence" },
    element("div", { className: "heading" },
      element("h2", { dir: "auto" }, element("span", {}, String(sentence.number)), sentence.text),
      sentence.confidence !== null && confidence(sentence.confidence),
    ),
    sentence.listed.length && element("ul", {}, ...sentence.listed.map(listed), rest && element("li", {}, `and ${rest} more`)),
    element("div", { className: "trees" }, ...Object.keys(TREES).map((kind) => sentence[kind] && figure(sentence, kind))),
  );
}
