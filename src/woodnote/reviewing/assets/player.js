// The spectrogram and the sound of one window with its surroundings.

import { $, clockTime, element, elapsed, nameOf, request } from "./page.js";

const ZOOMS = [
  { topHz: 12000, stepHz: 2000 },
  { topHz: 4000, stepHz: 1000 },
  { topHz: 1500, stepHz: 500 },
];

const audio = $("audio");
let clip = null;
let zoom = 0;
let stopAt = Infinity;
let stopTimer;

const share = (seconds) => `${(100 * seconds) / (clip.to_s - clip.from_s)}%`;

export function openClip(opened) {
  clip = opened;
  audio.pause();
  setSource(audio, null);
  $("listen").hidden = !clip;
  if (!clip) return;
  $("where").textContent = `${clip.site} · ${clockTime(clip) ?? "no usable time"}`;
  $("file").textContent = $("file").title = `${clip.file} at ${elapsed(clip.start_s)}`;
  $("no-audio").hidden = true;
  Object.assign($("frame").style, {
    left: share(clip.start_s - clip.from_s),
    width: share(clip.end_s - clip.start_s),
  });
  const ticks = [];
  for (let second = Math.ceil(clip.from_s - clip.start_s); clip.start_s + second <= clip.to_s; second++) {
    const left = share(clip.start_s + second - clip.from_s);
    ticks.push(element("span", { style: { left } }, `${second} s`.replace("-", "−")));
  }
  $("seconds").replaceChildren(...ticks);
  drawSpectrogram();
  fetchMedia("audio", {}, (blob, headers) => {
    setSource(audio, blob);
    $("gain").textContent = `Played at ${headers.get("X-Gain-Db")} dB`;
    if ($("autoplay").checked) playWindow();
  });
}

function drawSpectrogram() {
  const { topHz, stepHz } = ZOOMS[zoom];
  const tick = (_, at) =>
    element("span", { style: { bottom: `${(100 * at * stepHz) / topHz}%` } }, `${(at * stepHz) / 1000} kHz`);
  $("frequencies").replaceChildren(...Array.from({ length: topHz / stepHz + 1 }, tick));
  $("spectrogram").hidden = true;
  fetchMedia("spectrogram", { top_hz: topHz }, (blob) => {
    if (ZOOMS[zoom].topHz !== topHz) return;
    setSource($("spectrogram"), blob);
    $("spectrogram").hidden = false;
  });
}

// An answer that arrives after the listener has moved on is dropped.
async function fetchMedia(path, query, show) {
  const asked = clip;
  try {
    const response = await request(path, { ...nameOf(clip), ...query });
    const blob = await response.blob();
    if (asked === clip) show(blob, response.headers);
  } catch (error) {
    if (asked !== clip) return;
    Object.assign($("no-audio"), { textContent: error.message, hidden: false });
    $("gain").textContent = "";
  }
}

function setSource(media, blob) {
  const old = media.src;
  if (blob) media.src = URL.createObjectURL(blob);
  else media.removeAttribute("src");
  // Not at once: the element may still be reading it.
  setTimeout(() => URL.revokeObjectURL(old), 10000);
}

function play(fromS, toS = Infinity) {
  if (!audio.src) return;
  [audio.currentTime, stopAt] = [fromS, toS];
  // Browsers refuse to play before the first click or key, and when the next window interrupts.
  audio.play().catch(() => {});
}

const playWindow = () => play(clip.start_s - clip.from_s, clip.end_s - clip.from_s);
export const togglePlay = () => (audio.paused ? clip && playWindow() : audio.pause());
export const playSurroundings = () => play(0);

export function nextZoom() {
  zoom = (zoom + 1) % ZOOMS.length;
  if (clip) drawSpectrogram();
}

function follow() {
  clearTimeout(stopTimer);
  if (audio.currentTime >= stopAt) audio.pause();
  $("playhead").hidden = audio.paused;
  if (audio.paused) return;
  $("playhead").style.left = share(audio.currentTime);
  stopTimer = setTimeout(follow, 20);
}

audio.onplay = follow;
$("picture").onclick = (event) => {
  const { left, width } = $("picture").getBoundingClientRect();
  play(((event.clientX - left) / width) * (clip.to_s - clip.from_s));
};
