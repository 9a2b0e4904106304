// The only way by which the visitor's history reaches the server's store: they ask for it.

import { byId, counted, onSubmit, write } from "./dom.js";
import { ask, task } from "./server.js";
import { change, state, watch } from "./state.js";
import { eventsOf, noun } from "./visitor.js";

const field = byId("save-as");
const say = (text) => write(byId("save-note"), text);
const refusal = (message) => Object.assign(new Error(message), { status: 409 });

async function exists(user, signal) {
  try {
    await ask("ratings", { query: { user }, signal });
    return true;
  } catch (error) {
    if (error.status === 404) return false;
    throw error;
  }
}

async function save(signal) {
  const user = field.value.trim();
  const events = state.history.flatMap(eventsOf).map((event) => ({ user, ...event }));
  if (!events.length) throw refusal("There is nothing to save yet.");
  // Each save replaces the one before, so nothing counts twice, and what was removed here goes there too.
  if (state.saved) await ask("users", { method: "DELETE", query: { user } });
  else if (await exists(user, signal)) throw refusal(`There is already a user ${user}. Choose another id.`);
  await ask("feedback", { body: { events } });
  change({ saved: user });
  say(`Saved ${counted(events.length, noun())} as ${user}. Later changes stay in this tab until you save again.`);
}

async function forget() {
  const user = state.saved;
  await ask("users", { method: "DELETE", query: { user } });
  change({ saved: null });
  field.focus();
  say(`The server has forgotten ${user}.`);
}

const send = task(byId("save-form"), (signal, action) => {
  say("");
  return action(signal);
});

onSubmit("save-form", () => send(save));
byId("forget").onclick = () => send(forget);

watch(["user", "history", "saved"], () => {
  const { model, user, history, saved } = state;
  byId("saving").hidden = !model.store || user !== null || !(history.length || saved);
  byId("forget").hidden = !saved;
  field.readOnly = Boolean(saved);
  if (saved) field.value = saved;
});
