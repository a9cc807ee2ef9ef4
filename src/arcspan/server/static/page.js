const [form, text, pattern, model, enhanced, fault, status, conllu, iob2, sentences, legend, tip] = [
  "form", "text", "pattern", "model", "enhanced", "fault", "status", "conllu", "iob2", "sentences", "legend", "tip",
].map((id) => document.getElementById(id));
const TREES = { dependency: "Dependencies", constituency: "Constituents" };
const PAUSE = 350; // milliseconds without typing, after which the text is parsed
const LEAST_SCALE = 0.7; // a tree that is still too wide scrolls
const SAMPLES = {
  en: text.defaultValue,
  da: "Maria Costa vil besøge den gård, som vi så i Peru.",
  ja: "マリアはペルーで見た農場を訪ねたいと思っている。",
  ko: "마리아는 우리가 페루에서 본 농장을 방문하고 싶어 한다.",
  pt: "Maria Costa quer visitar a fazenda que vimos no Peru.",
  sv: "Maria Costa vill besöka gården som vi såg i Peru.",
  tr: "Maria Costa, Peru'da gördüğümüz çiftliği ziyaret etmek istiyor.",
  zh: "玛丽亚想参观我们在秘鲁看到的农场。",
};
let request, timer, pointed;

// Strings become text nodes, so nothing that a user typed is ever read as HTML.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Shows the tool tip of a word, an arc, an entity or a phrase; null hides it.
function point(part) {
  pointed?.classList.remove("pointed");
  pointed = part;
  tip.hidden = !part;
  if (!part) return;
  part.classList.add("pointed");
  const [first, ...others] = part.dataset.tip.split("\n");
  tip.replaceChildren(element("strong", {}, first), ...others.map((line) => element("div", {}, line)));
  const box = [...part.querySelectorAll("text")].at(-1)?.getBoundingClientRect() ?? part.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const below = box.bottom + tip.offsetHeight + 16 < innerHeight;
  tip.style.left = `${Math.max(8, Math.min(room, box.left + box.width / 2 - tip.offsetWidth / 2))}px`;
  tip.style.top = `${below ? box.bottom + 8 : box.top - tip.offsetHeight - 8}px`;
}

function picture(source, label) {
  const svg = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  svg.style.minWidth = `${svg.getAttribute("width") * LEAST_SCALE}px`;
  const parts = [...svg.querySelectorAll("g > title")].map((title) => {
    const part = title.parentNode;
    part.dataset.tip = title.textContent;
    title.remove();
    return part;
  });
  const stops = parts.filter((part) => !("arc" in part.dataset));
  const view = element("div", { className: "picture", tabIndex: 0, role: "group", ariaLabel: label }, svg);
  view.setAttribute("aria-describedby", "help");
  view.onpointerover = view.onclick = (event) => point(event.target.closest("[data-tip]"));
  view.onpointerleave = view.onblur = (event) => event.pointerType === "touch" || point(null);
  view.onkeydown = (event) => {
    const at = stops.indexOf(pointed);
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: stops.length - 1 }[event.key];
    if (next === undefined || event.altKey) return;
    event.preventDefault();
    const part = stops[Math.max(0, Math.min(next, stops.length - 1))];
    part.scrollIntoView({ block: "nearest", inline: "center" });
    point(part);
  };
  return view;
}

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

function card(sentence) {
  const rest = sentence.count - sentence.matches.length;
  return element("section", { className: "card sentence" },
    element("h2", { dir: "auto" }, element("span", {}, String(sentence.number)), sentence.text),
    sentence.count && element("ul", {}, ...sentence.matches.map(listed), rest && element("li", {}, `and ${rest} more`)),
    element("div", { className: "trees" }, ...Object.keys(TREES).map((kind) => sentence[kind] && figure(sentence, kind))),
  );
}

// A bad pattern's message ends with the pattern and a caret, which is scrolled into view.
function showError(message) {
  const [cause, shown, pointer] = (message ?? "").split("\n");
  fault.replaceChildren(element("div", {}, cause));
  fault.hidden = !message;
  if (!pointer) return;
  const caret = element("b", {}, "^");
  const place = element("code", {}, `${shown}\n${pointer.slice(0, -1)}`, caret);
  fault.append(place);
  place.scrollLeft = caret.offsetLeft - place.clientWidth / 2;
}

function show(result) {
  point(null);
  showError(result?.fault);
  pattern.ariaInvalid = Boolean(result?.fault);
  sentences.replaceChildren(...(result?.sentences ?? []).map(card));
  conllu.disabled = !result?.total;
  conllu.onclick = () => download("parse.conllu", "text/plain", result.conllu);
  iob2.hidden = !result?.iob2;
  iob2.onclick = () => download("entities.iob2", "text/plain", result.iob2);
  legend.hidden = !enhanced.checked;
  status.textContent = !result ? "" : [
    counted(result.total, "sentence"),
    counted(result.words, "word"),
    result.entities && counted(result.entities, "entity", "entities"),
    result.matches !== null && counted(result.matches, "match", "matches"),
    result.sentences.length < result.total && `${result.sentences.length} sentences drawn`,
  ].filter(Boolean).join(" · ");
}

async function parse() {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  sentences.ariaBusy = true;
  try {
    const given = { text: text.value, model: model.value, pattern: pattern.value, enhanced: enhanced.checked };
    const body = JSON.stringify(given, (_, value) => value.toWellFormed?.() ?? value);
    const response = await fetch("draw", { method: "POST", body, signal });
    const result = await response.json();
    show(response.ok ? result : null);
    if (!response.ok) showError(result.detail);
  } catch {
    if (signal.aborted) return;
    showError("The server does not answer. Is `arcspan serve` still running?");
  }
  sentences.ariaBusy = false;
}

form.onsubmit = (event) => {
  event.preventDefault();
  parse();
};
text.oninput = pattern.oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(parse, PAUSE);
};
text.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
// A sample that the user has not edited follows the model's language.
function chooseSample() {
  const code = model.value.split("-")[0];
  if (Object.hasOwn(SAMPLES, code) && Object.values(SAMPLES).includes(text.value)) text.value = SAMPLES[code];
}

model.onchange = () => {
  chooseSample();
  parse();
};
enhanced.onchange = parse;
for (const button of document.querySelectorAll("[data-pattern]")) {
  button.onclick = () => {
    pattern.value = button.dataset.pattern;
    parse();
  };
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape") point(null);
});
addEventListener("scroll", () => point(pointed), true);

const { models } = await (await fetch("models")).json();
model.append(...Object.keys(models).map((id) => element("option", { value: id }, id)));
chooseSample();
parse();
