// Drawing the queue, the labels of the open window, the precision check and the tally.

import { $, MARKS, clockTime, element, elapsed, percent } from "./page.js";

// In the random sample the scores stay hidden, so that they cannot sway the answers.
export function showList({ windows, at, queue }, onOpen) {
  const line = (clip, index) => {
    const number = queue === "novel" ? clip.novelty : queue === "random" && !clip.state ? null : clip.score;
    return element(
      "li",
      { ariaCurrent: String(index === at), title: clip.file, onclick: () => onOpen(index) },
      element("span", { className: `mark ${clip.state}`, title: clip.state ?? "" }, MARKS[clip.state] ?? ""),
      element("span", {}, clockTime(clip) ?? elapsed(clip.start_s)),
      element("span", { className: "place" }, clip.time ? clip.site : clip.file),
      element("span", {}, number?.toFixed(2) ?? ""),
    );
  };
  $("list").replaceChildren(...windows.map(line));
  $("list").children[at]?.scrollIntoView({ block: "nearest" });
}

export function showLabels({ open, labels, marking, queue }, onDecide) {
  $("decide").hidden = !open;
  if (!open) return;
  $("question").textContent = `Do you hear ${marking} in the framed window?`;
  const line = ({ name, threshold }) => {
    const decision = open.decisions[name];
    const button = (state) =>
      element(
        "button",
        {
          className: state,
          ariaLabel: `${name} ${state}`,
          ariaPressed: String(decision?.state === state),
          title: decision?.state === state ? `Marked ${state} by ${decision.reviewer}` : `Mark ${state}`,
          onclick: () => onDecide(name, state),
        },
        MARKS[state],
      );
    return element(
      "div",
      { ariaCurrent: String(name === marking) },
      element("span", { className: "name", title: name }, name),
      ...(threshold === null || queue === "random" ? [] : scoreBar(open.scores[name], threshold)),
      ...Object.keys(MARKS).map(button),
    );
  };
  $("labels").style.gridTemplateRows = `repeat(${Math.ceil(labels.length / 3)}, auto)`;
  $("labels").replaceChildren(...labels.map(line));
  $("labels").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function scoreBar(score, threshold) {
  const bar = element(
    "span",
    { className: "bar", title: `The model's score. The mark is its threshold, ${threshold.toFixed(2)}.` },
    element("i", { className: score >= threshold ? "reached" : "", style: { width: percent(score) } }),
    element("b", { style: { left: percent(threshold) } }),
  );
  return [bar, element("span", { className: "score" }, score.toFixed(2))];
}

const estimate = ({ value, low, high, right, heard, unsure }) =>
  `${percent(value)} (95% interval ${percent(low)} to ${percent(high)}; ${right} of ${heard} right` +
  `${unsure ? `, ${unsure} unknown left out` : ""})`;

export function showCheck(check, modelThreshold, onApply) {
  $("check").hidden = !check;
  if (!check) return;
  const { label, threshold, precision, suggested } = check;
  const changes = suggested !== null && suggested !== threshold;
  const known = precision ? estimate(precision) : "no detection heard yet";
  $("precision").textContent = `Precision of ${label} at ${threshold.toFixed(2)}: ${known}`;
  $("advice").textContent =
    check.advice + (changes ? ` Precision there: ${estimate(check.suggested_precision)}.` : "");
  const offer = (id, shown, text, value) =>
    Object.assign($(id), {
      hidden: !shown,
      textContent: `${text} ${value?.toFixed(2)}`,
      onclick: () => onApply(value),
    });
  offer("apply", changes, "Apply threshold", suggested);
  offer("restore", threshold !== modelThreshold, "Back to", modelThreshold);
}

export function showFit({ labels, commands, store }) {
  const line = ({ name, tally }) =>
    element(
      "tr",
      {},
      element("td", {}, name),
      ...Object.keys(MARKS).map((state) => element("td", { className: "number" }, tally[state] ?? 0)),
    );
  $("tally").replaceChildren(...labels.filter(({ tally }) => Object.keys(tally).length).map(line));
  $("commands").textContent = commands.join("\n\n");
  $("store").textContent = store;
  $("copy").onclick = () => navigator.clipboard.writeText(commands.join("\n"));
  $("fit").showModal();
}
