// Says whether the page is live, and keeps trying while it is not.
const SILENCE = 13_000; // three of the server's beats
const BACKGROUND_POLL = 5000;
const stream = () => document.getElementById("stream"); // a search replaces it
const link = document.getElementById("link");
const STATES = {
  live: ["Live", ""],
  lost: ["Disconnected", "Disconnected from Mayday. This page may be out of date, and keeps trying."],
  out: ["Signed out", "You are signed out, so this page has stopped. Reload it to sign in."],
};
let connection = null;
let heardAt = Date.now();

// A dialog covers the page's banner, so it has one of its own.
export function showLink() {
  const [word, warning] = STATES[link?.dataset.state] ?? [];
  if (!word) return;
  link.textContent = word;
  for (const banner of document.querySelectorAll(".offline")) {
    if (banner.textContent !== warning) banner.textContent = warning;
  }
}

function show(state) {
  if (link.dataset.state === state) return;
  link.dataset.state = state;
  showLink();
}

const resting = () => document.hidden && !("always" in stream().dataset);
const on = (name, handle) => document.addEventListener(name, (event) => event.target === stream() && handle(event.detail));

if (link) {
  on("beat", () => {
    heardAt = Date.now();
    show("live");
  });
  on("htmx:before:request", () => (connection = null));
  on("htmx:sse:after:connection", (detail) => (connection = detail.connection));
  on("htmx:sse:error", ({ status }) => show(status === 401 ? "out" : "lost"));
  // The extension reconnects only a stream that has once been open.
  for (const failure of ["htmx:error", "htmx:response:error"]) {
    on(failure, ({ ctx }) => {
      show(ctx?.response?.status === 401 ? "out" : "lost");
      if (!connection) setTimeout(() => htmx.trigger(stream(), "retry"), 2000);
    });
  }
  document.addEventListener("visibilitychange", () => (heardAt = Date.now()));

  // A phone that changes networks leaves a connection that is neither open nor closed.
  setInterval(() => {
    if (resting() || Date.now() - heardAt < SILENCE) return;
    heardAt = Date.now();
    if (link.dataset.state !== "out") show("lost");
    connection?.reader?.cancel();
  }, 1000);

  setInterval(() => {
    if (!resting()) return;
    const url = `/live/siren?showing=${stream().dataset.showing ?? ""}`;
    htmx.ajax("GET", url, { source: "#banners", target: "#banners", swap: "innerMorph" });
  }, BACKGROUND_POLL);
}
