// The history behind the list: the visitor's own, or that of an existing user.

import { button, byId, counted, day, titleOf, write } from "./dom.js";
import { fill, row, starsFor } from "./rows.js";
import { givenStars } from "./stars.js";
import { state, watch } from "./state.js";
import { adopt, canUndo, clear, eventsOf, isAside, noun, remove, undo } from "./visitor.js";

// A history can have many thousands of entries, so rows are made as the list is scrolled.
const ROWS_AT_A_TIME = 100;
const MOST_WITHOUT_SEARCH = 10;
const list = byId("history");
let entries = [];
// The newest come first, but an entry whose stars are changed here stays where it is.
let order = new Map();

const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const kindsOf = (entry) => entry.event?.replaceAll("|", ", ");

function ownRow(entry) {
  const starred = eventsOf(entry).some((event) => "rating" in event);
  const unused = isAside(entry) ? "Set aside: it is from another model." : "Left out: it does not suit this model.";
  const note = eventsOf(entry).length ? kindsOf(entry) : unused;
  const properties = { className: "remove stop", tabIndex: -1, ariaLabel: `Remove ${titleOf(entry)}` };
  const drop = () => {
    remove(entry.item);
    if (!list.children.length) byId("undo").focus();
  };
  return row(entry, [note ?? ""], ...(starred ? [starsFor(entry)] : []), button(properties, drop, "×"));
}

function theirRow(entry) {
  const note = [kindsOf(entry), entry.count > 1 && counted(entry.count, "time"), entry.time && day(entry.time)];
  const starred = state.model.scale && entry.rating != null;
  return row(entry, [note.filter(Boolean).join(" · ")], ...(starred ? [givenStars(state.model.scale, entry.rating)] : []));
}

function rows(from, to) {
  return entries.slice(from, to).map(state.user === null ? ownRow : theirRow);
}

function newestFirst() {
  order = new Map(state.history.map(({ item }) => [item, order.get(item)]));
  let newest = [...order.values()].reduce((most, place) => Math.max(most, place ?? 0), 0);
  for (const [item, place] of order) order.set(item, place ?? ++newest);
  return state.history.toSorted((a, b) => order.get(b.item) - order.get(a.item));
}

function noteOn(all) {
  if (entries.length < all.length) return `${entries.length} of ${counted(all.length, "item")}.`;
  if (state.user !== null) return `${counted(all.length, "item")}.`;
  if (all.length) return `${counted(all.length, "item")}, ${state.saved ? "kept in this tab" : "kept only in this tab"}.`;
  return state.action === null ? "None yet. Low stars tell the model as much as high ones." : "None yet.";
}

function show() {
  const own = state.user === null;
  const all = own ? newestFirst() : state.theirs;
  const sift = byId("sift");
  sift.hidden = all.length <= MOST_WITHOUT_SEARCH;
  const words = sift.hidden ? [] : sift.value.split(" ").map(folded).filter(Boolean);
  entries = all.filter((entry) => words.every((word) => folded(titleOf(entry)).includes(word)));
  fill(list, rows(0, Math.max(ROWS_AT_A_TIME, list.children.length)));
  write(byId("history-heading"), own ? `Your ${noun()}s` : `User ${state.user}'s ${noun()}s`);
  write(byId("history-note"), noteOn(all));
  Object.assign(byId("undo"), { hidden: !own, ariaDisabled: !canUndo() });
  Object.assign(byId("clear"), { hidden: !own, ariaDisabled: !all.length });
  byId("copy").hidden = own;
}

list.onscroll = () => {
  const shown = list.children.length;
  if (list.scrollHeight - list.scrollTop < 3 * list.clientHeight) list.append(...rows(shown, shown + ROWS_AT_A_TIME));
};
byId("sift").oninput = show;
byId("undo").onclick = undo;
// "Clear all" takes the place of "Copy to yours", so a double click on that must not reach it.
byId("clear").onclick = (event) => event.detail > 1 || (state.history.length && clear());
byId("copy").onclick = () => {
  adopt(state.theirs);
  byId("undo").focus();
};

let shownUser = state.user;
watch(["history", "user", "theirs", "saved"], () => {
  if (shownUser !== state.user) {
    byId("sift").value = "";
    list.replaceChildren();
  }
  shownUser = state.user;
  show();
});
