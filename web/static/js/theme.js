// Runs before the first paint, so that a chosen theme does not flash.
try {
  document.documentElement.dataset.theme = localStorage.getItem("mayday.theme") ?? "";
} catch {
  // Storage is blocked: the system's theme applies.
}
