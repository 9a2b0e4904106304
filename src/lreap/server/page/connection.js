// Keeps in touch with the server: asks for its key, and notices an outage, its end, and a new model.

import { rowsOf } from "./catalogue.js";
import { byId, counted, day, onSubmit, write } from "./dom.js";
import { ask, connection } from "./server.js";
import { change, state } from "./state.js";
import { heldItems, isAside } from "./visitor.js";

const CHECK_EVERY_MS = 2000;
const keyForm = byId("key-form");
let interrupted = false;
let timer;

function showFacts(model) {
  const [users, items] = [counted(model.users, "user"), counted(model.items, "item")];
  // The server counts pairs of a user and an item, and a pair may have many events.
  const counts = model.implicit ? `${users} and ${items}` : `${counted(model.ratings, "rating")} by ${users} of ${items}`;
  write(byId("facts"), model.newest_event ? `${counts}, up to ${day(model.newest_event)}` : counts);
}

function showOutage(message) {
  const banner = byId("offline");
  banner.hidden = !message;
  write(banner, message && `${message} What you see may be out of date. Trying again…`);
  document.body.classList.toggle("offline", Boolean(message));
}

function showKeyForm(shown) {
  keyForm.hidden = !shown;
  document.querySelector("main").hidden = shown;
}

function askForKey() {
  clearTimeout(timer);
  const typed = !keyForm.hidden;
  const refusal = typed ? "That is not this server's API key." : "The server no longer accepts the key that this tab had.";
  if (state.key) write(keyForm.querySelector(".fault"), refusal);
  change({ key: "" });
  write(byId("facts"), "");
  showOutage("");
  showKeyForm(true);
  byId("similar-card").close();
  byId("key").focus();
  byId("key").select();
}

function lose(error) {
  interrupted = true;
  if (error.status === 401) askForKey();
  else showOutage(error.message);
}

/** What changes in the tab when a model comes into service. */
async function fieldsFor(model) {
  const known = await rowsOf(heldItems());
  // On a server of other items, the id that was saved under may be someone else's.
  const isElsewhere = state.history.length > 0 && state.history.every((entry) => isAside(entry, known) || !known.has(entry.item));
  return { model, known, ...(isElsewhere && { saved: null }) };
}

async function check() {
  clearTimeout(timer);
  let model, fields;
  try {
    const served = await ask("model");
    if (interrupted || served.sha256 !== state.model?.sha256) fields = await fieldsFor(served);
    model = served;
  } catch (error) {
    lose(error);
    if (error.status === 401) return;
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(check, CHECK_EVERY_MS);
  if (!model) return;
  const unlocked = !keyForm.hidden;
  showOutage("");
  showKeyForm(false);
  if (fields) change(fields);
  interrupted = false;
  showFacts(model);
  if (unlocked) byId("search").focus();
}

export function connect() {
  // The key form's own request decides what it says.
  connection.addEventListener("lost", ({ detail }) => keyForm.hidden && lose(detail));
  document.addEventListener("visibilitychange", () => !document.hidden && keyForm.hidden && check());
  onSubmit("key-form", () => {
    change({ key: byId("key").value.trim() });
    check();
  });
  check();
}
