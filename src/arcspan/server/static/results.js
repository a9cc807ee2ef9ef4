// What the page shows of an answer, of the wait for one, and of a failure.

import { card } from "./cards.js";
import { byId, counted, download, element, say } from "./dom.js";
import { setMatches } from "./matches.js";
import { point } from "./tips.js";

const [pattern, fault, failure, cause, status, conllu, iob2, lacks, help, dashes, legend, sentences] = [
  "pattern", "fault", "failure", "cause", "status", "conllu", "iob2", "lacks", "help", "dashes", "legend", "sentences",
].map(byId);
const PATIENCE = 1500; // milliseconds, after which the page says that it is waiting
let timer;

// A bad pattern's message ends with the pattern and a caret, which is scrolled into view.
function showFault(message) {
  const [problem, shown, pointer] = (message ?? "").split("\n");
  pattern.ariaInvalid = Boolean(message);
  fault.replaceChildren(element("div", {}, problem));
  fault.hidden = !message;
  if (!pointer) return;
  const caret = element("b", {}, "^");
  const place = element("code", {}, `${shown}\n${pointer.slice(0, -1)}`, caret);
  fault.append(place);
  place.scrollLeft = caret.offsetLeft - place.clientWidth / 2;
}

function showLacks(model, layers) {
  const list = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(layers);
  const unsure = layers.includes("confidences");
  const warning = unsure ? " Nothing is dashed, however doubtful the parse." : "";
  say(lacks, list && `${model} gives no ${list}.${warning}`);
  dashes.hidden = unsure;
  for (const button of document.querySelectorAll("[data-needs]")) button.disabled = layers.includes(button.dataset.needs);
}

const summary = (result) => [
  counted(result.total, "sentence"),
  counted(result.words, "word"),
  result.entities && counted(result.entities, "entity", "entities"),
  result.matches !== null && counted(result.matches, "match", "matches"),
  result.sentences.length < result.total && `${result.sentences.length} sentences drawn`,
].filter(Boolean).join(" · ");

// The trees are of an older text from now on, so that text can no longer be downloaded.
export function showWait() {
  sentences.ariaBusy = conllu.disabled = iob2.disabled = true;
  timer ??= setTimeout(() => (status.textContent = "Waiting for the server…"), PATIENCE);
}

// Null clears the page.
export function showResult(result) {
  clearTimeout(timer);
  timer = null;
  point(null);
  failure.hidden = true;
  showFault(result?.fault);
  showLacks(result?.model, result?.lacks ?? []);
  status.textContent = result ? summary(result) : "";
  conllu.disabled = iob2.disabled = help.hidden = !result?.total;
  conllu.onclick = () => download("parse.conllu", "text/plain", result.conllu);
  iob2.hidden = !result?.iob2;
  iob2.onclick = () => download("entities.iob2", "text/plain", result.iob2);
  legend.hidden = !result?.enhanced;
  const drawn = result?.sentences ?? [];
  const cards = drawn.map(card);
  sentences.replaceChildren(...cards);
  sentences.ariaBusy = false;
  const matches = drawn.flatMap((sentence, at) =>
    sentence.matches.map((match, index) => ({ ...match, index, card: cards[at], tree: result.searched })));
  setMatches(matches, result?.matches);
}

export function showFailure(message) {
  showResult(null);
  cause.textContent = message;
  failure.hidden = false;
}
