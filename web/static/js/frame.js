// The service's frame loads again whenever the checks say something new.
const LINGER = 1500; // the old picture stays while the new one loads, but must not pass for a hung service
let framedLook = null;

export function followService() {
  const frame = document.getElementById("frame");
  const look = document.querySelector("[data-look]")?.dataset.look;
  if (!frame || document.readyState !== "complete" || look === framedLook) return;
  framedLook = look;
  const fresh = frame.cloneNode(); // a new element, as a new address would add to the browser's history
  delete fresh.dataset.loaded;
  fresh.src = frame.dataset.src;
  fresh.addEventListener("load", () => {
    fresh.dataset.loaded = "";
    frame.remove();
  });
  frame.removeAttribute("id");
  frame.after(fresh);
  setTimeout(() => frame.remove(), LINGER);
}
