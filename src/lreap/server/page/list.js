// The list of recommendations, with its reasons.

import { listControls, where } from "./controls.js";
import { byId, counted, element, write } from "./dom.js";
import { controlFor, fill, row } from "./rows.js";
import { ask, task } from "./server.js";
import { state, watch } from "./state.js";
import { entryOf, noun, someone } from "./visitor.js";

let listed = [];
// The {entry, place} that is being rated in the list.
let touched = null;
// It then keeps its place until the next change, so that no other item slides under the pointer.
let held = null;

function listRow(entry, place) {
  const taken = entry === held?.entry;
  const badge = entry.explored ? [element("span", { className: "tag" }, "New"), " "] : [];
  const reason = state.user === null ? entry.reason : entry.reason.replace(/^Because you /, "Because they ");
  const note = taken ? ["Noted. The rest of the list has changed with it."] : [...badge, reason];
  const controls = state.user === null ? [controlFor(entry, () => (touched = { entry, place }))] : [];
  return Object.assign(row(entry, note, ...controls), { className: taken ? "taken" : "" });
}

function show() {
  const entries = held ? listed.filter(({ item }) => item !== held.entry.item).toSpliced(held.place, 0, held.entry) : listed;
  fill(byId("list"), entries.map(listRow));
}

function headingOf(fallback) {
  if (state.user !== null) return `The list for user ${state.user}`;
  if (!fallback) return "Your list";
  const horizon = listControls().horizon ?? state.model.horizon;
  return horizon !== "ever" ? "Trending now" : "Popular with everyone";
}

function noteOn({ items, fallback, skipped = 0 }) {
  if (!items.length) return where().length ? "Nothing passes these filters." : "Nothing is left to list.";
  const unknown = skipped ? ` The model does not know ${counted(skipped, "item")} of yours.` : "";
  if (state.user !== null) return "Your own history is kept meanwhile.";
  if (fallback) return `What a newcomer sees. ${state.action === null ? "Give some stars" : "Pick some items"} to make it yours.${unknown}`;
  return `From your ${counted(state.history.length, noun())}. Choose a title for more like it.${unknown}`;
}

const refresh = task(byId("list-card"), async (signal, toHold) => {
  const answer = await ask("recommend", { body: { ...someone(), ...listControls(), reasons: true }, signal });
  listed = answer.items;
  held = toHold && entryOf(toHold.entry.item) ? toHold : null;
  show();
  write(byId("list-heading"), headingOf(answer.fallback));
  write(byId("list-note"), noteOn(answer));
});

watch(["history", "user", "controls", "rules"], () => {
  refresh(touched);
  touched = null;
});
watch(["history", "user", "action"], show);
