// Running clocks, and times in the reader's zone.
const local = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
let skew = 0; // the server's clock minus this one

function stopwatch(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const two = (number) => String(number % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}:${two(seconds)}` : `${Math.floor(minutes / 60)}:${two(minutes)}:${two(seconds)}`;
}

export function showTimes(selector = "time") {
  for (const time of document.querySelectorAll(selector)) {
    const at = new Date(time.dateTime);
    const text = "running" in time.dataset ? stopwatch(Date.now() + skew - at) : local.format(at);
    if (time.textContent !== text) time.textContent = text;
  }
}

document.addEventListener("beat", (event) => (skew = event.detail.data * 1000 - Date.now()));
setInterval(() => showTimes("time[data-running]"), 250);
