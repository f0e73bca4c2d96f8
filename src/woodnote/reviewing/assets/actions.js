// The page's state, and all that changes it. Call these through inTurn.

import { drawHeatmap, showHeatmap } from "./heatmap.js";
import { $, clockTime, elapsed, get, inTurn, nameOf, post, tell } from "./page.js";
import { showCheck, showLabels, showList } from "./panels.js";
import { openClip } from "./player.js";

export const FILTERS = ["site", "since", "until", "min_score", "max_score"];
const NEED_SCORES = ["highest", "uncertain", "random"];
const FETCH_AHEAD = 5;

// `label` is the queue's; `marking` is the one that the keys mark, which the arrows can change for one window.
const state = {
  labels: [],
  sites: [],
  label: null,
  marking: null,
  queue: "highest",
  like: null,
  windows: [],
  at: -1,
  open: null,
  hasMore: false,
};
const undoable = [];

const chosen = () => state.labels.find(({ name }) => name === state.label);
const hasScores = () => chosen().threshold !== null;

export async function start() {
  const overview = await refreshLabels();
  document.title = `${overview.name} · Woodnote review`;
  $("name").textContent = overview.name;
  $("reviewer").value = overview.reviewer;
  state.sites = overview.sites;
  const sites = state.sites.map(({ site }) => new Option(site, site));
  $("site").replaceChildren(...(sites.length > 1 ? [new Option("All sites", "")] : []), ...sites);
  await chooseLabel(state.labels[0].name);
  tell("Listen, then press P, A or U. Each answer is saved at once.");
}

async function refreshLabels() {
  const overview = await get("overview");
  // A label that was added and then undone stays on offer until the page is reloaded.
  const gone = state.labels.filter(({ name }) => !overview.labels.some((label) => label.name === name));
  state.labels = [...overview.labels, ...gone];
  $("label").replaceChildren(
    ...state.labels.map(({ name }) => new Option(name, name, false, name === state.label)),
  );
  return overview;
}

export async function chooseLabel(label) {
  state.label = $("label").value = label;
  if (!hasScores() && NEED_SCORES.includes(state.queue)) state.queue = "time";
  await Promise.all([refreshHeatmap(), restartQueue()]);
}

export async function refreshHeatmap() {
  const site = $("site").value || null;
  const clocks = new Set(
    state.sites.filter((row) => !site || row.site === site).map((row) => row.clock_name),
  );
  const clock = clocks.size === 1 ? [...clocks][0] : "each site's own clock";
  const what = hasScores() ? `Share of time with ${state.label}` : "Recorded hours";
  showHeatmap(
    await get("heatmap", { label: state.label, site }),
    `${what}. Times: ${clock}. Click an hour or a date.`,
  );
}

export async function chooseQueue(queue) {
  state.queue = queue;
  await restartQueue();
}

export async function pickPeriod(since, until) {
  [$("since").value, $("until").value] = [since, until];
  if (state.queue === "random") state.queue = "highest";
  await restartQueue();
}

export async function restartQueue() {
  const isRandom = state.queue === "random";
  for (const id of FILTERS) $(id).disabled = isRandom || (id.endsWith("score") && !hasScores());
  for (const button of $("queues").children) {
    button.ariaPressed = String(button.dataset.queue === state.queue);
    button.disabled = !hasScores() && NEED_SCORES.includes(button.dataset.queue);
  }
  drawHeatmap();
  state.windows = [];
  $("queue-note").textContent = "";
  try {
    const count = await fetchMore();
    $("queue-note").textContent = describeQueue(count);
  } finally {
    await Promise.all([open(0), refreshCheck()]);
  }
}

async function fetchMore() {
  const filters = state.queue === "random" ? [] : FILTERS.map((id) => [id, $(id).value || null]);
  const { windows, count } = await post("queue", {
    ...Object.fromEntries(filters),
    queue: state.queue,
    label: state.label,
    like: state.like && nameOf(state.like),
    shown: state.windows.map(({ row }) => row),
  });
  state.windows.push(...windows);
  state.hasMore = count === null ? windows.length > 0 : count > windows.length;
  return count;
}

function describeQueue(count) {
  if (state.queue === "random")
    return "Detections and near misses from all sites, scores hidden. Answer each in turn.";
  const order = {
    highest: `highest ${state.label} score first`,
    time: "earliest first",
    labelled: `labelled for ${state.label}`,
    uncertain: "unlabelled, nearest the threshold first",
    novel: "unlabelled, least like the training sounds first",
    similar:
      state.like && `unlabelled, most like ${clockTime(state.like) ?? elapsed(state.like.start_s)} first`,
  };
  return `${count.toLocaleString("en")} window${count === 1 ? "" : "s"}, ${order[state.queue]}`;
}

async function open(index) {
  const clip = state.windows[index] ?? null;
  Object.assign(state, { at: index, marking: state.label, open: null });
  openClip(clip);
  const none =
    state.queue === "random"
      ? "No window is left to sample."
      : "No window matches. Clear the filters, or choose another queue.";
  Object.assign($("empty"), { hidden: Boolean(clip), textContent: none });
  if (clip) state.open = await get("window", nameOf(clip));
  draw();
}

function draw() {
  showList(state, (index) => inTurn(() => open(index)));
  showLabels(state, (label, answer) => inTurn(() => save({ [label]: answer })));
}

export async function move(step) {
  if (state.hasMore && state.at + FETCH_AHEAD >= state.windows.length) await fetchMore();
  if (state.windows[state.at + step]) await open(state.at + step);
}

export function moveMarking(step) {
  const names = state.labels.map(({ name }) => name);
  state.marking = names.at((names.indexOf(state.marking) + step) % names.length);
  draw();
}

async function save(states) {
  if (!state.open) return;
  const sampled = state.queue === "random" && Object.hasOwn(states, state.label) ? state.label : null;
  const saved = await post("decisions", {
    ...nameOf(state.open),
    states,
    sampled,
    reviewer: $("reviewer").value,
  }).catch((error) => {
    throw new Error(`Not saved. ${error.message}`);
  });
  const [[label, answer], ...others] = Object.entries(states);
  const text = `${others.length ? `${others.length + 1} labels` : label} ${answer}`;
  undoable.push({ ids: saved.ids, text, clip: state.windows[state.at] });
  state.open = saved.window;
  if (Object.hasOwn(states, state.label)) state.windows[state.at].state = states[state.label];
  tell(`Saved: ${text} at ${clockTime(state.open) ?? elapsed(state.open.start_s)}.`);
  draw();
  await refreshCheck();
}

export async function answer(given, { stay = false } = {}) {
  const isOwn = state.marking === state.label;
  await save({ [state.marking]: given });
  if (!isOwn || stay || !state.open) return;
  // Answers after a skipped window of the random sample count only once it is answered too.
  const skipped = state.queue === "random" ? state.windows.findIndex((clip) => !clip.state) : -1;
  if (skipped >= 0 && skipped < state.at) return open(skipped);
  if (state.at + 1 === state.windows.length && !state.hasMore)
    $("status").append(" That was the last of this queue.");
  await move(1);
}

export async function markOthersAbsent() {
  const others = state.labels.filter(
    ({ name }) => name !== state.label && !Object.hasOwn(state.open?.decisions ?? {}, name),
  );
  if (others.length) await save(Object.fromEntries(others.map(({ name }) => [name, "absent"])));
}

export async function addLabel(typed) {
  if (!state.open) throw new Error("Open a window that holds the sound first.");
  const { label } = await get("spelling", { name: typed });
  await save({ [label]: "present" });
  await refreshLabels();
  state.marking = label;
  draw();
  $("status").append(" Press M to find more like it.");
}

// With the marker on another label, look for more of that label.
export async function findSimilar() {
  if (!state.open) throw new Error("Open a window first, to find those most like it.");
  Object.assign(state, { like: state.open, queue: "similar" });
  await chooseLabel(state.marking);
}

export async function undo() {
  if (!undoable.length) return tell("Nothing to undo. To change an older answer, find it under Labelled.");
  await post("undo", { ids: undoable.at(-1).ids });
  const { text, clip } = undoable.pop();
  let index = state.windows.findIndex(({ row }) => row === clip.row);
  if (index < 0) index = state.windows.unshift({ ...clip, score: null }) - 1;
  await open(index);
  state.windows[index].state = state.open.decisions[state.label]?.state ?? null;
  draw();
  await refreshCheck();
  tell(`Undone: ${text}.`);
}

async function refreshCheck() {
  const check = state.queue === "random" ? await get("check", { label: state.label }) : null;
  showCheck(check, chosen().model_threshold, (threshold) => inTurn(() => applyThreshold(threshold)));
}

async function applyThreshold(threshold) {
  await post("threshold", { label: state.label, threshold });
  await refreshLabels();
  await chooseLabel(state.label);
  tell(
    `Saved: the threshold of ${state.label} is ${threshold.toFixed(2)}. The report and exports now use it.`,
  );
}
