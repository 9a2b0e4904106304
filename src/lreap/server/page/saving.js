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
  const events = state.history.flatMap(eventsOf);
  if (!events.length) throw refusal("There is nothing to save yet.");
  const before = state.saved;
  if (!before && (await exists(user, signal))) throw refusal(`There is already a user ${user}. Choose another id.`);
  // The id is the tab's from now on, since a save that gets no answer may have been stored.
  change({ saved: user });
  try {
    // It replaces the save before, whole or not at all. The events have no ids or times, which the store would take as erased.
    await ask("users", { method: "PUT", body: { user, events } });
  } catch (error) {
    if (error.status >= 400 && error.status < 500) change({ saved: before });
    throw error;
  }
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
