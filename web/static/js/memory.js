// What this browser remembers. Where storage is blocked, it lasts as long as the page.
const held = new Map();

export function recall(key) {
  try {
    return localStorage.getItem(`mayday.${key}`) ?? held.get(key);
  } catch {
    return held.get(key);
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(`mayday.${key}`, value);
  } catch {
    held.set(key, value);
  }
}
