// Drawing the queue, and the labels of the open window.

import { $, MARKS, element, percent, whenOf } from "./page.js";

function mark(clip, queue) {
  const made = (text, title, kind = "") => element("span", { className: `mark ${kind}`, title }, text);
  if (queue === "disputed") return clip.isAgreed ? made("=", "Settled") : made("≠", "Disputed", "disputed");
  if (clip.isAsking || !clip.labelled) return made("", "");
  if (clip.state) return made(MARKS[clip.state], `You said ${clip.state}`, clip.state);
  return made("•", "Someone else has answered");
}

// In the random sample the scores stay hidden, so that they cannot sway the answers.
export function showList({ windows, at, queue }) {
  const line = (clip, index) => {
    const number =
      queue === "novel" ? clip.novelty : ["random", "disputed"].includes(queue) ? null : clip.score;
    return element(
      "li",
      { ariaCurrent: String(index === at), title: clip.file, value: index },
      mark(clip, queue),
      element("span", {}, whenOf(clip)),
      element("span", { className: "place" }, clip.time ? clip.site : clip.file),
      element("span", {}, number?.toFixed(2) ?? ""),
    );
  };
  $("list").replaceChildren(...windows.map(line));
  $("list").children[at]?.scrollIntoView({ block: "nearest" });
}

// Of hundreds of imported species, only the queue's and those that have answers in this window.
export const labelsOnShow = ({ open, labels, label }) => [
  ...labels.filter(
    ({ name, is_species }) => is_species && (name === label || open?.own.has(name) || open?.shared.has(name)),
  ),
  ...labels.filter(({ is_species }) => !is_species),
];

export function showLabels(view, clip) {
  const { open, labels, label, marking, queue } = view;
  $("decide").hidden = !clip;
  if (!clip) return;
  $("question").textContent =
    `Do you hear ${labels.find(({ name }) => name === marking).title} in the framed window?`;
  const own = (name) => (clip.isAsking && name === label ? undefined : open?.own.get(name));
  // What others said is shown only once the listener has answered, or has come to settle it.
  const shared = (name) => (own(name) || queue === "disputed" ? open?.shared.get(name) : undefined);
  const line = ({ name, title, threshold }) => {
    const button = (state) =>
      element(
        "button",
        {
          className: state,
          name,
          value: state,
          ariaLabel: `${name} ${state}`,
          ariaPressed: String(own(name) === state),
          title: own(name) === state ? `You said ${state}` : `Mark ${state}`,
        },
        MARKS[state],
      );
    const hasScore = threshold !== null && typeof open?.scores[name] === "number" && queue !== "random";
    return element(
      "div",
      { ariaCurrent: String(name === marking) },
      element("span", { className: "name", title: name }, title),
      shared(name)?.disputed
        ? element("b", { className: "disputed", title: inWords(shared(name)) }, "≠")
        : "",
      ...(hasScore ? scoreBar(open.scores[name], threshold) : []),
      ...Object.keys(MARKS).map(button),
    );
  };
  $("labels").replaceChildren(...labelsOnShow(view).map(line));
  $("labels").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
  $("voices").textContent = shared(marking) ? inWords(shared(marking)) : "";
}

function inWords({ disputed, voices }) {
  const said = ({ reviewer, state, settles }) => `${reviewer} ${settles ? "settled it as" : "said"} ${state}`;
  return `${disputed ? "Disputed: " : ""}${voices.map(said).join("; ")}.`;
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
