// Helpers that the page's modules share.

export const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing that a user typed is ever read as HTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// An element with nothing to say is hidden.
export function say(target, text) {
  target.textContent = text || "";
  target.hidden = !text;
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
