// All that a page does beyond htmx. Each update ends in `refresh`.
import { fillNames } from "./buttons.js";
import { showTimes } from "./clocks.js";
import { followApproval } from "./dialogs.js";
import { recall, remember } from "./memory.js";
import { showAlarm } from "./siren.js";
import "./stream.js";

let framedLook = null;

// The frame loads again whenever the checks say something new.
function followService() {
  const frame = document.getElementById("frame");
  const look = document.querySelector("[data-look]")?.dataset.look;
  if (!frame || document.readyState !== "complete" || look === framedLook) return;
  framedLook = look;
  const fresh = frame.cloneNode(); // a new element, as a new address would add to the browser's history
  fresh.src = frame.dataset.src;
  frame.replaceWith(fresh);
}

function refresh() {
  showTimes();
  showAlarm();
  fillNames();
  followApproval();
  followService();
}

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (root.theme = dark ? "light" : "dark"));
});

const hint = document.getElementById("first-visit");
if (hint) {
  hint.hidden = recall("hint") === "seen";
  hint.querySelector("button").addEventListener("click", () => {
    hint.hidden = true;
    remember("hint", "seen");
  });
  hint.parentElement.querySelector(".faults").addEventListener("click", () => remember("hint", "seen"));
}

document.addEventListener("htmx:finally:swap", refresh);
addEventListener("load", () => setTimeout(followService));
refresh();
