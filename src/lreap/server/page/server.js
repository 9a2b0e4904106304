// Requests, and how a part of the page shows that it waits for one, or that one failed.

import { write } from "./dom.js";
import { state } from "./state.js";

const PATIENCE_MS = 20_000;

/** Tells of each request that got no answer, or was refused for its key: a "lost" event. */
export const connection = new EventTarget();

/** The server's answer. An error has a `status`, which is 0 if no answer came. */
export async function ask(path, { query, body, signal, method = body ? "POST" : "GET" } = {}) {
  // A header holds bytes, one to a character.
  const key = String.fromCharCode(...new TextEncoder().encode(state.key));
  let response, answer;
  try {
    response = await fetch(query ? `${path}?${new URLSearchParams(query)}` : path, {
      method,
      headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(signal ? [signal] : [])]),
    });
    answer = await response.json();
  } catch {
    signal?.throwIfAborted();
    const message = response ? `The server failed, with status ${response.status}.` : "The server is not answering.";
    throw Object.assign(new Error(message), { status: response?.status ?? 0 });
  }
  signal?.throwIfAborted();
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

/** Wrap the work that fills `card`. Each call cancels the one before, whose answer could come later. */
export function task(card, work) {
  const fault = card.querySelector(".fault");
  let running;
  return async (...given) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    let failure = "";
    let refused = false;
    card.ariaBusy = true;
    try {
      await work(signal, ...given);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === undefined) throw error;
      if (error.status === 0 || error.status === 401) connection.dispatchEvent(new CustomEvent("lost", { detail: error }));
      failure = error.message;
      refused = error.status > 401;
    }
    card.ariaBusy = false;
    card.classList.toggle("stale", Boolean(failure));
    write(fault, failure);
    // A form's refusal stands beneath it, which may be past the end of the screen.
    if (refused && card.matches("form")) fault.scrollIntoView({ block: "nearest" });
  };
}
