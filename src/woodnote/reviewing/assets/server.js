// Talking to the server, and saying truthfully how that went.

import { $ } from "./page.js";

const PATIENCE_MS = 30000;
const RETRY_MS = 1000;
const OTHER_SURVEY = 409;

let belonging = {};
let onReturn;
let retryTimer;
let last = Promise.resolve();
let turn = {};

// From now on, a server of any other survey or edition refuses this page.
export function belongTo(names) {
  belonging = { ...belonging, ...names };
  $("report").search = new URLSearchParams({ survey: belonging.survey });
}

export const whenServerReturns = (action) => (onReturn = action);

// An error `isRefusal` if the server certainly did nothing, and `isCut` if this survey's server is not there.
export async function request(path, query = {}, options = {}) {
  const given = Object.entries({ ...query, ...belonging }).filter(([, value]) => value !== null);
  let response, body;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(`/api/${path}?${new URLSearchParams(given)}`, { signal, ...options });
    body = await (response.headers.get("Content-Type") === "application/json"
      ? response.json()
      : response.blob());
  } catch {
    const text = "Woodnote does not answer. Start woodnote review again, and this page goes on.";
    throw Object.assign(new Error(text), { isCut: true });
  }
  if (response.ok) return { body, headers: response.headers };
  throw Object.assign(new Error(body.detail ?? "Woodnote failed. Its terminal says why."), {
    isRefusal: response.status < 500,
    isCut: response.status === OTHER_SURVEY,
  });
}

export async function get(path, query, options) {
  const { body } = await request(path, query, options);
  turn.reached = true;
  return body;
}

export function post(path, body, options) {
  const headers = { "Content-Type": "application/json" };
  return get(path, {}, { method: "POST", headers, body: JSON.stringify(body), ...options });
}

// A post that writes. Without a reply, nobody knows whether it was written.
export async function change(path, body, what, verb = "saved") {
  tell("Saving…");
  try {
    const reply = await post(path, body);
    tell(`${verb[0].toUpperCase()}${verb.slice(1)}: ${what}.`);
    return reply;
  } catch (error) {
    tell(error.isRefusal ? `Not ${verb}: ${what}.` : `Could not confirm that this was ${verb}: ${what}.`);
    throw error;
  }
}

// Unlike Promise.all, this leaves nothing running into the next turn.
export async function together(...promises) {
  const failed = (await Promise.allSettled(promises)).find(({ status }) => status === "rejected");
  if (failed) throw failed.reason;
}

export function tell(outcome, problem = "") {
  turn.outcome = $("outcome").textContent = outcome;
  $("problem").textContent = problem;
  $("status").className = problem ? "warning" : "";
}

// Actions run one at a time, in order. A problem stays until an action gets through to the server.
export function inTurn(action) {
  last = last.then(async () => {
    turn = { outcome: "", reached: false };
    try {
      await action();
      if (turn.reached && $("problem").textContent) tell(turn.outcome);
    } catch (error) {
      tell(turn.outcome, error.message);
      if (error.isCut || !belonging.survey) retryTimer ??= setTimeout(() => inTurn(retry), RETRY_MS);
    }
  });
}

async function retry() {
  retryTimer = null;
  const wasCut = Boolean($("problem").textContent);
  turn.outcome = $("outcome").textContent;
  await onReturn();
  if (wasCut) tell("Woodnote answers again. The marks show what is saved.");
}
