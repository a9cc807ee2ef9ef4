// On the API's and the syntax's pages: links back to the page that keep its state.

for (const link of document.querySelectorAll("a[href='./']")) {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (link.matches(".example")) fields.set("pattern", link.textContent);
  link.hash = fields;
}
