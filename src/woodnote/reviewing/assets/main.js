// Connects the keys and controls to the actions.

import * as actions from "./actions.js";
import { watchHeatmap } from "./heatmap.js";
import { $, get, inTurn } from "./page.js";
import { showFit } from "./panels.js";
import { nextZoom, playSurroundings, togglePlay } from "./player.js";

const answer = (given) => (event) => inTurn(() => actions.answer(given, { stay: event.shiftKey }));
const ACTIONS = {
  present: answer("present"),
  absent: answer("absent"),
  unknown: answer("unknown"),
  next: () => inTurn(() => actions.move(1)),
  previous: () => inTurn(() => actions.move(-1)),
  labelBelow: () => inTurn(() => actions.moveMarking(1)),
  labelAbove: () => inTurn(() => actions.moveMarking(-1)),
  othersAbsent: () => inTurn(actions.markOthersAbsent),
  similar: () => inTurn(actions.findSimilar),
  undo: () => inTurn(actions.undo),
  newLabel: () => $("naming").showModal(),
  keys: () => $("keys").showModal(),
  play: togglePlay,
  surroundings: playSurroundings,
  zoom: nextZoom,
};
const KEYS = new Map(
  Object.entries({
    p: "present",
    a: "absent",
    u: "unknown",
    o: "othersAbsent",
    l: "newLabel",
    z: "undo",
    m: "similar",
    arrowright: "next",
    arrowleft: "previous",
    arrowdown: "labelBelow",
    arrowup: "labelAbove",
    " ": "play",
    s: "surroundings",
    f: "zoom",
    "?": "keys",
  }),
);

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox]), select")) {
    if (["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  const action = KEYS.get(event.key.toLowerCase());
  if (!action || event.altKey || ((event.ctrlKey || event.metaKey) && action !== "undo")) return;
  event.preventDefault();
  // A key that is held down must not label windows that nobody heard.
  if (!event.repeat) ACTIONS[action](event);
});

// After a click or a choice, the keys belong to labelling again: Space must not press the same button.
addEventListener("click", (event) => event.detail && event.target.closest("button, #autoplay")?.blur());
addEventListener("change", (event) => event.target.matches("select") && event.target.blur());

for (const button of document.querySelectorAll("[data-action]"))
  button.onclick = ACTIONS[button.dataset.action];
for (const button of $("queues").children) {
  const { queue } = button.dataset;
  button.onclick = queue === "similar" ? ACTIONS.similar : () => inTurn(() => actions.chooseQueue(queue));
}

const refilter = () => inTurn(() => Promise.all([actions.refreshHeatmap(), actions.restartQueue()]));
for (const id of actions.FILTERS) $(id).onchange = refilter;
$("clear").onclick = () => {
  for (const id of actions.FILTERS) $(id).value = "";
  $("site").selectedIndex = 0;
  refilter();
};
$("label").onchange = ({ target: { value } }) => inTurn(() => actions.chooseLabel(value));
watchHeatmap((since, until) => inTurn(() => actions.pickPeriod(since, until)));

$("show-keys").onclick = ACTIONS.keys;
$("show-fit").onclick = () => inTurn(async () => showFit(await get("overview")));
$("naming").onsubmit = (event) => {
  const typed = $("new-label").value;
  $("new-label").value = "";
  if (event.submitter.value === "add") inTurn(() => actions.addLabel(typed));
};

inTurn(actions.start);
