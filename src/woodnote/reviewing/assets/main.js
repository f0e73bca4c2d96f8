// Connects the keys and controls to the actions.

import * as answers from "./answers.js";
import { fitModel, showFit } from "./fit.js";
import { watchHeatmap } from "./heatmap.js";
import { $ } from "./page.js";
import { nextZoom, playSurroundings, togglePlay } from "./player.js";
import * as queue from "./queue.js";
import { inTurn, whenServerReturns } from "./server.js";

const answer = (given) => (event) => answers.answer(given, { stay: event.shiftKey });
const ACTIONS = {
  present: answer("present"),
  absent: answer("absent"),
  unknown: answer("unknown"),
  next: () => inTurn(() => queue.move(1)),
  previous: () => inTurn(() => queue.move(-1)),
  labelBelow: () => queue.moveMarking(1),
  labelAbove: () => queue.moveMarking(-1),
  othersAbsent: answers.markOthersAbsent,
  similar: () => inTurn(queue.findSimilar),
  undo: () => inTurn(answers.undo),
  newLabel: answers.askForLabel,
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
  if (!event.repeat) ACTIONS[action](event);
});

// After a click, the keys belong to labelling again. A list that is being typed into keeps them until Enter.
let isTyping = false;
addEventListener("keydown", () => (isTyping = true));
addEventListener("pointerdown", () => (isTyping = false));
addEventListener("change", ({ target }) => target.matches("select") && !isTyping && target.blur());
addEventListener("click", (event) => event.detail && event.target.closest("button, #autoplay")?.blur());

// The second click of a double click does nothing.
const once = (action) => (event) => event.detail > 1 || action(event);
for (const button of document.querySelectorAll("[data-action]")) {
  const action = ACTIONS[button.dataset.action];
  button.onclick = button.closest("#listen") ? action : once(action);
}
for (const button of document.querySelectorAll("[data-queue]")) {
  const name = button.dataset.queue;
  button.onclick = once(name === "similar" ? ACTIONS.similar : () => inTurn(() => queue.chooseQueue(name)));
}
$("labels").onclick = once(({ target }) => {
  if (target.matches("button")) answers.answer(target.value, { label: target.name, stay: true });
});
$("list").onclick = ({ target }) => {
  const line = target.closest("li");
  if (line) inTurn(() => queue.open(line.value));
};
for (const id of ["apply", "restore"])
  $(id).onclick = once(({ target: { value } }) => inTurn(() => queue.applyThreshold(Number(value))));

for (const id of queue.FILTERS) $(id).onchange = () => inTurn(queue.refilter);
$("clear").onclick = () => {
  queue.clearFilters();
  inTurn(queue.refilter);
};
$("label").onchange = () => inTurn(() => queue.chooseLabel($("label").value));
$("reviewer").oninput = () => sessionStorage.setItem("reviewer", $("reviewer").value);
$("reviewer").onchange = () => inTurn(() => queue.chooseReviewer($("reviewer").value));
$("width").onchange = () => inTurn(queue.refreshCheck);
watchHeatmap((since, until) => inTurn(() => queue.pickPeriod(since, until)));

$("show-keys").onclick = ACTIONS.keys;
$("show-fit").onclick = () => inTurn(showFit);
$("fit-now").onclick = () => {
  $("fit-now").disabled = true;
  inTurn(() => fitModel().finally(() => ($("fit-now").disabled = false)));
};
$("naming").onsubmit = (event) => {
  const typed = $("new-label").value;
  $("new-label").value = "";
  if (event.submitter.value === "add") answers.addLabel(typed);
};

const findLike = (file) => file && inTurn(() => queue.findLikeFile(file));
$("choose-example").onclick = () => $("example").click();
$("example").onchange = () => {
  findLike($("example").files[0]);
  $("example").value = "";
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  findLike(event.dataTransfer.files[0]);
});

whenServerReturns(queue.resume);
inTurn(queue.start);
