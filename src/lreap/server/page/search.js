// The search for items to rate.

import { byId, counted, write } from "./dom.js";
import { controlFor, fill, focusRow, row } from "./rows.js";
import { ask, task } from "./server.js";
import { change, state, watch } from "./state.js";
import { noun } from "./visitor.js";

const field = byId("search");
let found = [];
let actions = [];

function show() {
  byId("search-heading").textContent = state.action === null ? "Give some stars" : "Pick some items";
  byId("star-keys").hidden = state.action !== null;
  fill(byId("found"), found.map((entry) => row(entry, [counted(entry.ratings, noun())], controlFor(entry))));
}

function showActions() {
  const { scale, implicit, event_kinds: kinds } = state.model;
  actions = [...(scale ? [null] : []), ...(implicit ? (kinds.length ? kinds : [""]) : [])];
  if (!actions.includes(state.action)) state.action = actions[0];
  const option = (action) => new Option(action === null ? "stars" : action || "a visit", "", false, action === state.action);
  byId("action").replaceChildren(...actions.map(option));
  byId("action-field").hidden = actions.length < 2;
}

const search = task(byId("search-card"), async (signal) => {
  const words = field.value.trim();
  found = (await ask("items", { query: { search: words, n: 30 }, signal })).items;
  if (!words) field.placeholder = found.some((entry) => entry.title) ? "Search the titles" : "Search the item ids";
  const note = words ? "The best matches first." : "The best known, to start with.";
  write(byId("search-note"), found.length ? note : "No item has all those words.");
  show();
  byId("found").scrollTop = 0;
});

field.oninput = () => search();
field.onkeydown = (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  focusRow(byId("found").firstElementChild, 1);
};
byId("action").onchange = ({ target }) => change({ action: actions[target.selectedIndex] });

watch([], showActions);
watch([], search);
watch(["history", "action"], show);
