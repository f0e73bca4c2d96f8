// Talking to the server, and building elements. Text is only ever set as text, never as HTML.

export const MARKS = { present: "✓", absent: "✕", unknown: "?" };
export const $ = (id) => document.getElementById(id);

export function element(tag, { style = {}, ...properties } = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

export async function request(path, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  const response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, options).catch(() => {
    throw new Error("Woodnote does not answer. Start woodnote review again; saved labels are kept.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: "Woodnote failed. Its terminal says why." }));
  throw new Error(problem.detail);
}

export const get = async (path, query) => (await request(path, query)).json();

export async function post(path, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return (await request(path, {}, options)).json();
}

export function tell(text, isProblem = false) {
  $("status").textContent = text;
  $("status").className = isProblem ? "warning" : "";
}

let last = Promise.resolve();

// Actions run one at a time, in order, so that fast typing never labels the wrong window.
export function inTurn(action) {
  last = last.then(action).catch((error) => tell(error.message, true));
}

export const nameOf = (clip) => ({ recording: clip.recording, start_s: clip.start_s });
export const percent = (share) => `${Math.round(100 * share)}%`;
export const clockTime = (clip) => clip.time?.slice(0, 19).replace("T", " ");

export function elapsed(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}
