// What happens around a button's request: the name that goes with it, and its answer.
import { recall, remember } from "./memory.js";

const TOAST = 8000;
const toast = document.getElementById("toast");
const AFTERGLOW = 1000; // a button that has done its work is about to go, and takes no press meanwhile
const doneAt = new WeakMap();
let fading;

export function fillNames() {
  for (const field of document.querySelectorAll("input[name=by]:not(:focus)")) field.value = recall("name") ?? "";
}

function fadeLater() {
  clearTimeout(fading);
  fading = setTimeout(() => toast.replaceChildren(), TOAST);
}

document.addEventListener("input", ({ target }) => target.name === "by" && remember("name", target.value));

// Enter in a text field must not choose between Approve and Reject.
document.addEventListener("submit", (event) => "noSubmit" in event.target.dataset && event.preventDefault());

// A double tap is one press. Its second half may land on another button, of a dialog that the first half opened.
function dropRepeat(event) {
  const button = event.target.closest("[hx-post]");
  if (!button) return;
  const busy = button.matches(".htmx-request") || button.closest("dialog, form")?.querySelector(".htmx-request");
  if (event.detail > 1 || busy || Date.now() - doneAt.get(button) < AFTERGLOW) event.stopPropagation();
}
document.addEventListener("click", dropRepeat, true);

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST" && !ctx.request.body.has("by")) ctx.request.body.set("by", recall("name") ?? "");
});

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx?.target === toast) fadeLater();
  if (!ctx?.target?.matches?.(".reply") || ctx.response.status >= 300) return;
  doneAt.set(ctx.sourceElement, Date.now());
  toast.replaceChildren(...ctx.target.children);
  fadeLater();
  ctx.target.closest("dialog")?.close();
  ctx.target.closest("form")?.reset();
  document.getElementById("main").focus({ preventScroll: true }); // the button that had it is about to go
});

document.addEventListener("htmx:error", ({ target, detail: { ctx, error } }) => {
  if (!ctx || ["stream", "banners"].includes(target.id) || error?.name === "AbortError") return;
  const line = Object.assign(document.createElement("p"), { className: "answer bad" });
  line.textContent = "Mayday did not answer, so this may not have reached it. Try again.";
  (ctx.target?.matches?.(".reply") ? ctx.target : toast).replaceChildren(line);
  fadeLater();
});
