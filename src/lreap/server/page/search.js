// The search for items to rate.

import { hasRepeatBuyers, withCells } from "./catalogue.js";
import { byId, counted, write } from "./dom.js";
import { cartControls, controlFor, fill, focusRow, row } from "./rows.js";
import { ask, task } from "./server.js";
import { change, state, watch } from "./state.js";

const field = byId("search");
let found = [];
let actions = [];
// The words that `found` is for.
let foundFor = null;
// The keys pressed since ↓, while the results for the field's words are still to come.
let heldKeys = null;

function show() {
  byId("search-heading").textContent = state.action === null ? "Give some stars" : "Pick some items";
  byId("star-keys").hidden = state.action !== null;
  fill(byId("found"), found.map((entry) => row(entry, [counted(entry.ratings, state.model.implicit ? "user" : "rating")], controlFor(entry), ...cartControls(entry))));
}

function showActions() {
  const { scale, implicit, event_kinds: kinds } = state.model;
  actions = [...(scale ? [null] : []), ...(implicit ? (kinds.length ? kinds : [""]) : [])];
  if (!actions.includes(state.action)) state.action = actions[0];
  const option = (action) => new Option(action === null ? "stars" : action || (hasRepeatBuyers() ? "a purchase" : "a visit"), "", false, action === state.action);
  byId("action").replaceChildren(...actions.map(option));
  byId("action-field").hidden = actions.length < 2;
}

const search = task(byId("search-card"), async (signal) => {
  const words = field.value.trim();
  const { items } = await ask("items", { query: { search: words, n: 30 }, signal });
  found = await withCells(items, signal);
  foundFor = words;
  if (!words) field.placeholder = found.some((entry) => entry.title) ? "Search the titles" : "Search the item ids";
  const note = words ? "The best matches first." : "The best known, to start with.";
  write(byId("search-note"), found.length ? note : "No item has all those words.");
  show();
  byId("found").scrollTop = 0;
  if (heldKeys) enterResults();
});

function enterResults() {
  const keys = heldKeys ?? [];
  heldKeys = null;
  focusRow(byId("found").firstElementChild, 1);
  for (const key of found.length ? keys : []) {
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
}

field.oninput = () => {
  heldKeys = null;
  search();
};
field.onblur = () => (heldKeys = null);
field.onkeydown = (event) => {
  if (heldKeys && /^([1-5]|Arrow\w+)$/.test(event.key)) heldKeys.push(event.key);
  else if (event.key !== "ArrowDown") return;
  else if (foundFor === field.value.trim()) enterResults();
  else heldKeys = [];
  event.preventDefault();
};
byId("action").onchange = ({ target }) => change({ action: actions[target.selectedIndex] });

watch([], showActions);
watch([], search);
watch(["history", "action", "cart"], show);
