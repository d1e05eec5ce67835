"""From a folder to a first proven fix: `mayday init`, `doctor` and `drill`."""
