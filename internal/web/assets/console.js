// The console works without this file.

// A link to the console holds no session's key. Storage is private to one port, as
// cookies are not, so the key is kept there and such a link needs no second sign-in.
const { session, resume } = document.body.dataset;
const known = localStorage.getItem("session");
if (session) {
  localStorage.setItem("session", session);
} else if (resume !== undefined && known) {
  fetch(known + "session").then((answer) => {
    if (answer.status === 204) location.replace(known + resume);
  });
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.ctrlKey && !event.metaKey && !event.target.matches("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
