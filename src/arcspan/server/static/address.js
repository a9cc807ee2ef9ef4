// The form's state in the address's fragment: #text=...&pattern=...&model=...&enhanced=1

const KEYS = ["text", "pattern", "model", "enhanced"];
const PAUSE = 350; // milliseconds between writes, at least: Safari allows 100 in 30 seconds
const MOST_CHARACTERS = 100_000; // a longer text may pass Firefox's limit of 1 MB for an address
let timer, unwritten;

function encode({ text, pattern, model, enhanced }) {
  const fields = new URLSearchParams(text.length > MOST_CHARACTERS ? {} : { text });
  for (const [key, value] of Object.entries({ pattern, model, enhanced: Number(enhanced) })) {
    if (value) fields.set(key, value);
  }
  return `#${fields}`;
}

function wellEscaped(fragment) {
  try {
    decodeURIComponent(fragment);
    return true;
  } catch {
    return false;
  }
}

// The API's and the syntax's pages bring the fragment back.
function carry(fragment) {
  for (const link of document.querySelectorAll("a[data-carries]")) link.hash = fragment;
}

function write() {
  clearTimeout(timer);
  if (unwritten) history.replaceState(null, "", unwritten);
  unwritten = null;
}

export function remember(state) {
  unwritten = encode(state);
  carry(unwritten);
  clearTimeout(timer);
  timer = setTimeout(write, PAUSE);
}

// The state that the address holds. `text` is null if it has none.
export function recall() {
  unwritten = null;
  carry(location.hash);
  const fields = new URLSearchParams(location.hash.slice(1));
  const enhanced = fields.get("enhanced") ?? "0";
  const known = [...fields.keys()].every((key) => KEYS.includes(key)) && ["0", "1"].includes(enhanced);
  return {
    text: fields.get("text"),
    pattern: fields.get("pattern") ?? "",
    model: fields.get("model") ?? "",
    enhanced: enhanced === "1",
    damaged: !known || !wellEscaped(location.hash),
  };
}

// A page that is being left cannot change its address, so an edit that was not yet written waits
// in the tab's storage, under the old address. A browser may forbid that storage.
try {
  const storage = sessionStorage;
  const take = () => {
    unwritten = storage.getItem(location.href);
    storage.removeItem(location.href);
    write();
  };
  addEventListener("pagehide", () => unwritten && storage.setItem(location.href, unwritten));
  addEventListener("pageshow", (event) => event.persisted && take());
  take();
} catch (error) {
  if (error.name !== "SecurityError") throw error;
}
