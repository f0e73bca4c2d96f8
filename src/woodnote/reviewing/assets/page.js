// Building elements, and wording times and shares. Text is only ever set as text, never as HTML.

export const MARKS = { present: "✓", absent: "✕", unknown: "?" };
export const $ = (id) => document.getElementById(id);

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

export const nameOf = (clip) => ({ recording: clip.recording, start_s: clip.start_s });
export const clockTime = (clip) => clip.time?.slice(0, 19).replace("T", " ");
export const whenOf = (clip) => clockTime(clip) ?? elapsed(clip.start_s);

// With decimals near the ends, so that a rare sound is not 0%.
export function percent(share) {
  const toEnd = Math.min(share, 1 - share);
  const decimals = toEnd < 1e-6 ? 0 : Math.max(Math.ceil(-Math.log10(50 * toEnd)), 0);
  return `${(100 * share).toFixed(decimals)}%`;
}

export function elapsed(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}
