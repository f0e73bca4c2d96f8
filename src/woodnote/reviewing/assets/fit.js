// The dialog that fits a model to the labels, and says what came of it.

import { $, MARKS, element, percent } from "./page.js";
import { chooseLabel, state, takeNewScores } from "./queue.js";
import { get, inTurn, post } from "./server.js";

const GROUPS = ["biophony", "geophony", "anthrophony"];

const row = (label, numbers, last) =>
  element(
    "tr",
    {},
    element("td", {}, label),
    ...numbers.map((number) => element("td", { className: "number" }, number)),
    element("td", {}, last),
  );

export async function showFit() {
  const { tally, commands, store } = await get("fit");
  const line = (counts) => {
    const numbers = [...Object.keys(MARKS), "disputed"].map((state) => counts[state] ?? 0);
    const choices = [new Option("Not chosen", ""), ...GROUPS.map((group) => new Option(group))];
    const group = element(
      "select",
      { name: counts.label, ariaLabel: `Group of ${counts.label}` },
      ...choices,
    );
    return row(counts.label, numbers, counts.is_new ? group : "");
  };
  $("tally").replaceChildren(...tally.map(line));
  $("commands").textContent = commands.join("\n\n");
  $("store").textContent = store;
  $("copy").onclick = () => navigator.clipboard.writeText(commands.join("\n"));
  $("fit-status").textContent = "";
  $("fit").showModal();
}

export async function fitModel() {
  const chosen = [...$("tally").querySelectorAll("select")].filter(({ value }) => value);
  const groups = Object.fromEntries(chosen.map(({ name, value }) => [name, value]));
  $("fit-status").textContent = "Fitting, and scoring every window again…";
  // It takes as long as the survey is large, so the request has no time limit.
  const done = await post("fit", { groups }, { signal: null }).catch((error) => {
    const outcome = error.isRefusal ? "The fit did not finish." : "Could not confirm the fit.";
    $("fit-status").textContent = `${outcome} ${error.message}`;
    throw error;
  });
  showFitted(done);
  await takeNewScores(done.edition);
}

function showFitted({ model, trials, notes }) {
  const line = ({ label, changed, share }) => {
    const check = element("button", { onclick: () => inTurn(() => checkByEar(label)) }, "Check by ear");
    const numbers = [changed ? "new" : "unchanged", share === null ? "–" : percent(share)];
    return row(label, numbers, share === null ? "" : check);
  };
  $("trials").replaceChildren(...trials.map(line));
  $("fit-notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  $("model").textContent = model;
  $("fit").close();
  $("fitted").showModal();
}

async function checkByEar(label) {
  state.queue = "random";
  await chooseLabel(label);
}
