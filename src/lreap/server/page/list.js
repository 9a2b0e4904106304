// The list of recommendations, with its reasons.

import { hasRepeatBuyers, withCells } from "./catalogue.js";
import { listControls, where } from "./controls.js";
import { byId, counted, element, write } from "./dom.js";
import { cartControls, controlFor, fill, reasonOf, row } from "./rows.js";
import { ask, task } from "./server.js";
import { state, watch } from "./state.js";
import { entryOf, noun, ownEntries, someone } from "./visitor.js";

let listed = [];
// The {entry, place} that is being rated in the list.
let touched = null;
// It then keeps its place until the next change, so that no other item slides under the pointer.
let held = null;

function listRow(entry, place) {
  const taken = entry === held?.entry;
  const badge = entry.explored ? [element("span", { className: "tag" }, "New"), " "] : [];
  const note = taken ? ["Noted. The rest of the list has changed with it."] : [...badge, reasonOf(entry)];
  const controls = state.user === null ? [controlFor(entry, () => (touched = { entry, place }))] : [];
  return Object.assign(row(entry, note, ...controls, ...cartControls(entry)), { className: taken ? "taken" : "" });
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
  return `From your ${counted(ownEntries().length, noun())}. Choose a title for more like it.${unknown}`;
}

const refresh = task(byId("list-card"), async (signal, toHold) => {
  // What to buy again has a shelf of its own.
  const repeats = hasRepeatBuyers() ? "never" : "auto";
  const answer = await ask("recommend", { body: { ...someone(), ...listControls(), repeats, reasons: true }, signal });
  listed = await withCells(answer.items, signal);
  held = toHold && entryOf(toHold.entry.item) ? toHold : null;
  show();
  write(byId("list-heading"), headingOf(answer.fallback));
  const shelved = state.model.carts || (hasRepeatBuyers() && !answer.fallback);
  Object.assign(byId("new-heading"), { hidden: !shelved, textContent: answer.fallback ? "Best sellers" : "New for you" });
  write(byId("list-note"), noteOn(answer));
});

watch(["history", "user", "controls", "rules"], () => {
  refresh(touched);
  touched = null;
});
watch(["history", "user", "action", "cart"], show);
