// Says whether the page is live, and keeps trying while it is not.
const SILENCE = 13_000; // three of the server's beats
const BACKGROUND_POLL = 5000;
const stream = document.getElementById("stream");
const STATES = {
  live: ["Live", ""],
  lost: ["Disconnected", "Disconnected from Mayday. This page may be out of date, and keeps trying."],
  out: ["Signed out", "You are signed out, so this page has stopped. Reload it to sign in."],
};
let connection = null;
let heardAt = Date.now();

function show(state) {
  const link = document.getElementById("link");
  if (link.dataset.state === state) return;
  link.dataset.state = state;
  [link.textContent, document.getElementById("offline").textContent] = STATES[state];
}

const resting = () => document.hidden && !("always" in stream.dataset);

if (stream) {
  stream.addEventListener("beat", () => {
    heardAt = Date.now();
    show("live");
  });
  stream.addEventListener("htmx:sse:after:connection", (event) => (connection = event.detail.connection));
  stream.addEventListener("htmx:sse:error", (event) => show(event.detail.status === 401 ? "out" : "lost"));
  // The extension reconnects only a stream that has once been open.
  for (const failure of ["htmx:error", "htmx:response:error"]) {
    stream.addEventListener(failure, (event) => {
      show(event.detail.ctx?.response?.status === 401 ? "out" : "lost");
      if (!connection) setTimeout(() => htmx.trigger(stream, "retry"), 2000);
    });
  }
  document.addEventListener("visibilitychange", () => (heardAt = Date.now()));

  // A phone that changes networks leaves a connection that is neither open nor closed.
  setInterval(() => {
    if (resting() || Date.now() - heardAt < SILENCE) return;
    heardAt = Date.now();
    if (document.getElementById("link").dataset.state !== "out") show("lost");
    connection?.reader?.cancel();
  }, 1000);

  setInterval(() => {
    if (!resting()) return;
    const url = `/live/siren?showing=${stream.dataset.showing ?? ""}`;
    htmx.ajax("GET", url, { source: "#banners", target: "#banners", swap: "innerMorph" });
  }, BACKGROUND_POLL);
}
