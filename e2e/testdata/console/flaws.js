// Lists what would keep someone from using the page.
[
  document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
  document.querySelectorAll("h1").length !== 1 && "it has not one heading",
  document.querySelector("#planted") && "markup was planted in it",
  ...[...document.querySelectorAll("input:not([type=hidden]), select")].map((field) => !field.labels.length && `${field.name} has no label`),
  ...[...document.querySelectorAll("a, button")].map((control) => !control.textContent.trim() && `${control.outerHTML} has no name`),
  ...performance.getEntriesByType("resource").map(({ name }) => !name.startsWith(location.origin) && `it loads ${name}`),
].filter(Boolean);
