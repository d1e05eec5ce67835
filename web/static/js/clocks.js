// Running clocks, and times in the reader's zone.
const local = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
let skew = 0; // the server's clock minus this one

function stopwatch(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const two = (number) => String(number % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}:${two(seconds)}` : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(seconds)}`;
}

function textOf(time) {
  const at = new Date(time.dateTime);
  if ("running" in time.dataset) return stopwatch(Date.now() + skew - at);
  if ("countdown" in time.dataset) return `${Math.max(0, Math.ceil((at - Date.now() - skew) / 1000))} s`;
  return local.format(at);
}

export function showTimes(selector = "time") {
  for (const time of document.querySelectorAll(selector)) {
    const text = textOf(time);
    if (time.textContent !== text) time.textContent = text;
  }
}

document.addEventListener("beat", (event) => (skew = event.detail.data * 1000 - Date.now()));
setInterval(() => showTimes("time[data-running], time[data-countdown]"), 250);
