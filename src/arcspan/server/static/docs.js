for (const address of document.querySelectorAll("[data-path]")) {
  address.textContent = new URL(address.dataset.path, location.href);
}
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", tryItOutEnabled: true });
