// The spectrogram and the sound of one window with its surroundings.

import { $, clockTime, element, elapsed, nameOf } from "./page.js";
import { request } from "./server.js";

const ZOOMS = [
  { topHz: 12000, stepHz: 2000 },
  { topHz: 4000, stepHz: 1000 },
  { topHz: 1500, stepHz: 500 },
];
// Longer than a double click, or a key that bounces.
const HEARD_S = 0.5;
const RETRY_MS = 2000;

const audio = $("audio");
let clip = null;
let zoom = 0;
let [playedFrom, stopAt] = [Infinity, Infinity];
let failure = null;
let stopTimer, retryTimer;

const share = (seconds) => `${(100 * seconds) / (clip.to_s - clip.from_s)}%`;

export function openClip(opened) {
  [clip, playedFrom] = [opened, Infinity];
  showFailure(null);
  $("too-early").hidden = true;
  $("decide").classList.toggle("heard", Boolean(clip?.isHeard));
  audio.pause();
  setSource(audio, null);
  $("listen").hidden = !clip;
  if (!clip) return;
  $("where").textContent = `${clip.site} · ${clockTime(clip) ?? "no usable time"}`;
  $("file").textContent = $("file").title = `${clip.file} at ${elapsed(clip.start_s)}`;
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
  load($("autoplay").checked && !document.querySelector("dialog[open]"));
}

function load(plays) {
  drawSpectrogram();
  fetchMedia("audio", {}, (blob, headers) => {
    showFailure(null);
    setSource(audio, blob);
    $("gain").textContent = `Played at ${headers.get("X-Gain-Db")} dB`;
    if (plays) playWindow();
  });
}

// An answer needs the window to have been played. Only unknown can be said of one whose sound is lost.
export function mayAnswer(given) {
  const may = failure && !failure.isCut ? given === "unknown" : Boolean(clip.isHeard);
  $("too-early").hidden = may;
  $("too-early").textContent =
    failure && !failure.isCut
      ? "Without its sound, a window can only be unknown."
      : "Listen to this window first, then answer.";
  if (!may && audio.paused) playWindow();
  return may;
}

function showFailure(error) {
  if (failure && !error) $("too-early").hidden = true;
  failure = error;
  Object.assign($("no-audio"), { textContent: error?.message ?? "", hidden: !error });
  $("gain").textContent = "";
  clearTimeout(retryTimer);
  if (error) retryTimer = setTimeout(() => load(false), RETRY_MS);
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
    const { body, headers } = await request(path, { ...nameOf(clip), ...query });
    if (asked === clip) show(body, headers);
  } catch (error) {
    if (asked === clip) showFailure(error);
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
  if (failure) return load(true);
  if (!audio.src) return;
  [audio.currentTime, playedFrom, stopAt] = [fromS, fromS, toS];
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

function noteHeard() {
  const [startS, endS] = [clip.start_s - clip.from_s, clip.end_s - clip.from_s];
  const heardS = Math.min(audio.currentTime, endS) - Math.max(playedFrom, startS);
  clip.isHeard ||= heardS >= Math.min(HEARD_S, (endS - startS) / 2);
  $("decide").classList.toggle("heard", clip.isHeard);
}

function follow() {
  clearTimeout(stopTimer);
  if (clip) noteHeard();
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
