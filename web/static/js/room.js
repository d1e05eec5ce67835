// All that a page does beyond htmx. Each update ends in `refresh`.
import { fillNames } from "./buttons.js";
import { showTimes } from "./clocks.js";
import { followApproval } from "./dialogs.js";
import { followService } from "./frame.js";
import { recall, remember } from "./memory.js";
import { showAlarm } from "./siren.js";
import { showLink } from "./stream.js";

// A proxy may hide the page's real address from the server, and a loopback link would then lead to the wrong machine.
function dropLoopbackLink() {
  const isLoopback = ({ hostname }) => /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);
  const link = document.getElementById("temporal");
  if (link && isLoopback(link) && !isLoopback(location)) link.remove();
}

function refresh() {
  dropLoopbackLink();
  showTimes();
  showAlarm();
  showLink();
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
