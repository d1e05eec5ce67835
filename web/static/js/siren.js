// The tab's title, and the sound. The siren that one sees comes from the server.
import { recall, remember } from "./memory.js";

const title = document.title;
const button = document.getElementById("sound");
let audio = null;
let known = null;

function wail(rounds) {
  audio ??= new AudioContext();
  if (audio.state !== "running" && !navigator.userActivation?.hasBeenActive) return; // or it would sound at the next click
  audio.resume();
  const [tone, volume, now] = [audio.createOscillator(), audio.createGain(), audio.currentTime];
  tone.type = "triangle";
  tone.frequency.setValueAtTime(520, now);
  for (let round = 0; round < rounds; round++) {
    tone.frequency.linearRampToValueAtTime(900, now + round * 0.8 + 0.4);
    tone.frequency.linearRampToValueAtTime(520, now + round * 0.8 + 0.8);
  }
  volume.gain.value = 0.25;
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(now + rounds * 0.8);
}

export function showAlarm() {
  const alarm = document.getElementById("alarm")?.dataset;
  if (!alarm) return;
  const [open, waiting] = [alarm.open, alarm.waiting].map((ids) => ids.split(" ").filter(Boolean));
  const words = waiting.length ? "Needs you" : "Incident";
  const heldBack = alarm.heldBack && `Failing: ${alarm.heldBack}`;
  const incidents = open.length && `(${open.length}) ${words}: ${alarm.services}`;
  document.title = [incidents, heldBack, title].filter(Boolean).join(" · ");
  const alarms = new Set([...open, ...waiting.map((id) => `${id} waits`)]);
  if (known && [...alarms].some((each) => !known.has(each)) && recall("sound") === "on") wail(3);
  known = alarms;
}

if (button) {
  button.setAttribute("aria-pressed", recall("sound") === "on");
  button.addEventListener("click", () => {
    const on = recall("sound") !== "on";
    remember("sound", on ? "on" : "off");
    button.setAttribute("aria-pressed", on);
    if (on) wail(1);
  });
}
