// What the random sample says so far, and how its interval has narrowed.

import { $, element, percent } from "./page.js";

const MOST_BARS = 60;

function show(id, estimate) {
  $(id).replaceChildren(
    element("b", {}, estimate ? percent(estimate.value) : "–"),
    estimate ? ` (${percent(estimate.low)} to ${percent(estimate.high)})` : "",
  );
}

export function showCheck(check, modelThreshold, edition) {
  const { label, threshold, answered, needed, overall, suggested } = check;
  $("check").hidden = false;
  $("check-title").textContent = `${label} after ${answered} answer${answered === 1 ? "" : "s"}`;
  $("model-share").textContent = percent(overall.share);
  $("check-threshold").textContent = threshold.toFixed(2);
  for (const id of ["corrected", "precision", "recall"]) show(id, overall[id]);
  $("progress").textContent = check.progress;
  $("advice").textContent = check.advice;
  drawNarrowing(rememberInterval(`${edition} ${label}`, answered, overall.corrected));
  const offer = (id, shown, text, value) =>
    Object.assign($(id), { hidden: !shown, textContent: `${text} ${value?.toFixed(2)}`, value });
  offer("apply", suggested !== null && suggested !== threshold, "Apply threshold", suggested);
  offer("restore", threshold !== modelThreshold, "Back to", modelThreshold);
}

// The intervals that this tab has seen, less any that were undone.
function rememberInterval(key, answered, estimate) {
  const seen = (JSON.parse(sessionStorage.getItem(key)) ?? []).filter((step) => step.answered < answered);
  if (estimate) seen.push({ answered, low: estimate.low, high: estimate.high });
  sessionStorage.setItem(key, JSON.stringify(seen));
  return seen;
}

function drawNarrowing(steps) {
  const every = Math.ceil(steps.length / MOST_BARS);
  const bar = ({ answered, low, high }) =>
    element("i", {
      title: `After ${answered}: ${percent(low)} to ${percent(high)}`,
      style: { top: `${100 * (1 - high)}%`, height: `${100 * (high - low)}%` },
    });
  $("narrowing").replaceChildren(...steps.filter((_, at) => (steps.length - 1 - at) % every === 0).map(bar));
}
