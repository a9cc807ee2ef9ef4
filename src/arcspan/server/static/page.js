// Connects the form, the address, the server and the results.

import { recall, remember } from "./address.js";
import { byId, say } from "./dom.js";
import { chooseSample, fill, offerModels, read } from "./form.js";
import { step } from "./matches.js";
import { draw, listModels } from "./requests.js";
import { showFailure, showResult, showWait } from "./results.js";

const [form, text, pattern, model, enhanced, notice, retry] = [
  "form", "text", "pattern", "model", "enhanced", "notice", "retry",
].map(byId);
const PAUSE = 350; // milliseconds without typing, after which the text is parsed
let request, timer;
let hasModels = false;
let upToDate = false;

async function loadModels(signal) {
  const ids = await listModels(signal);
  const wanted = model.value;
  offerModels(ids);
  hasModels = true;
  if (wanted && wanted !== model.value) {
    say(notice, `${notice.textContent} This server has no model “${wanted.slice(0, 60)}”, so ${model.value} is used.`);
  }
}

function outdate() {
  clearTimeout(timer);
  request?.abort();
  upToDate = false;
  showWait();
}

async function parse() {
  outdate();
  const { signal } = (request = new AbortController());
  try {
    if (!hasModels) await loadModels(signal);
    showResult(await draw(read(), signal));
    upToDate = true;
  } catch (error) {
    if (signal.aborted) return;
    showFailure(`${hasModels ? "The text was not parsed." : "The list of models did not load."} ${error.message}`);
    hasModels = false; // a server that is started again may have others
  }
}

function edited(pause = 0) {
  say(notice, "");
  remember(read());
  outdate();
  timer = setTimeout(parse, pause);
}

function openAddress() {
  const state = recall();
  fill(state);
  hasModels = false;
  say(notice, state.damaged && "This link is damaged, so a part of it may be missing.");
  parse();
}

text.oninput = pattern.oninput = () => edited(PAUSE);
enhanced.onchange = () => edited();
model.onchange = () => {
  chooseSample();
  edited();
};
for (const button of document.querySelectorAll("[data-pattern]")) {
  button.onclick = () => {
    pattern.value = button.dataset.pattern;
    edited();
  };
}
retry.onclick = parse;
form.onsubmit = (event) => {
  event.preventDefault();
  parse();
};
text.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) parse();
};
pattern.onkeydown = async (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (!upToDate) await parse();
  if (upToDate) step(event.shiftKey ? -1 : 1);
};
addEventListener("hashchange", openAddress);
openAddress();
