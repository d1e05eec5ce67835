// Dialogs open by a person's hand, but for a new approval. Nothing but a person closes one.
const approval = document.getElementById("approval");
const offered = new Set();

const waitingApproval = () => document.querySelector("[data-approval]")?.dataset.approval;
const shownApproval = () => approval.querySelector("[data-shows]")?.dataset.shows;

export function open(dialog) {
  if (!dialog.open) dialog.showModal();
}

function markStale(waiting) {
  const [stale, shown] = [document.getElementById("stale"), shownApproval()];
  const ending = [...document.querySelectorAll("[data-ended]")].find((each) => each.dataset.ended === shown);
  const what = ending?.textContent.replace(/\.?$/, ".") ?? "This approval has been withdrawn.";
  const next = waiting ? " Close this to see the one that waits now." : "";
  const text = waiting === shown ? "" : `${what}${next}`;
  if (stale.textContent !== text) stale.textContent = text;
  stale.hidden = !text;
  for (const control of approval.querySelectorAll("footer :is(button, input)")) control.disabled = Boolean(text);
}

export function followApproval() {
  if (!approval) return;
  const waiting = waitingApproval();
  if (shownApproval()) markStale(waiting);
  const busy = document.querySelector("dialog[open]") || document.activeElement.matches("input, textarea");
  if (!waiting || offered.has(waiting) || busy) return;
  offered.add(waiting);
  if (waiting === shownApproval()) open(approval);
  else document.getElementById("review").click();
}

// An approval that came while a dialog was open has its turn now.
document.addEventListener("close", () => setTimeout(followApproval), true);

document.addEventListener("htmx:before:request", (event) => {
  // The dialog may hold this approval already, with a half-written reason.
  if (event.target.id === "review" && waitingApproval() === shownApproval()) {
    event.preventDefault();
    open(approval);
  }
});

document.addEventListener("htmx:after:swap", (event) => {
  const target = event.detail.ctx?.target;
  if (target === approval && approval) open(approval);
  if (target?.id === "peek-body" && target.closest("dialog")) {
    open(target.closest("dialog"));
    target.scrollTop = 0;
    target.focus();
  }
});

document.addEventListener("click", ({ target }) => {
  target.closest("[data-close]")?.closest("dialog").close();
  const opener = target.closest("[data-opens]");
  if (opener) open(document.getElementById(opener.dataset.opens));
  if (target.id === "peek") target.close(); // its backdrop
});
