// Looking at an existing user, which leaves the visitor's own history as it is.

import { byId, counted, onSubmit } from "./dom.js";
import { ask, task } from "./server.js";
import { change, state, watch } from "./state.js";

const field = byId("user");

async function suggest(signal) {
  const { users } = await ask("users", { query: { search: field.value }, signal });
  byId("users").replaceChildren(...users.map((one) => new Option(counted(one.ratings, state.model.implicit ? "item" : "rating"), one.user)));
  if (!field.value && users.length) field.placeholder = `Such as ${users[0].user}`;
}

async function look(signal, user, chosen) {
  try {
    const { items } = await ask("ratings", { query: { user }, signal });
    change({ user, theirs: items.sort((a, b) => (b.time ?? 0) - (a.time ?? 0)) });
  } catch (error) {
    if (error.status === 404 && user === state.user) change({ user: null });
    throw error;
  }
  // On a phone the list is a screen away.
  if (chosen) byId("leave-user").focus();
}

// One task for both, so that late suggestions do not wipe out the message of a failed look.
const run = task(byId("user-form"), (signal, work, ...given) => work(signal, ...given));

field.oninput = () => run(suggest);
onSubmit("user-form", () => run(look, field.value.trim(), true));
byId("leave-user").onclick = () => {
  change({ user: null });
  byId("list-heading").focus();
};

watch([], () => (state.user === null ? run(suggest) : run(look, state.user)));
watch(["user"], () => (byId("leave-user").hidden = state.user === null));
