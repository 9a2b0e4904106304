// The visitor's own history, each change of which can be undone.

import { change, state } from "./state.js";

const MOST_UNDONE = 100;
const earlier = [];

export const canUndo = () => earlier.length > 0;

/** Whether an entry was made for another model, in which its id was that of another item. */
export const isAside = ({ item, title }, known = state.known) => known.has(item) && known.get(item).title !== title;

export const ownEntries = () => state.history.filter((entry) => !isAside(entry));
export const entryOf = (item) => state.history.find((entry) => entry.item === item && !isAside(entry));
export const cart = () => (state.model.carts ? state.cart.filter((entry) => state.known.has(entry.item) && !isAside(entry)) : []);
export const inCart = (item) => cart().some((entry) => entry.item === item);

/** The id of each item that the tab holds, or could bring back. */
export const heldItems = () => [state.history, state.cart, ...earlier].flat().map(({ item }) => item);

export function toggleInCart({ item, title }) {
  const others = state.cart.filter((entry) => entry.item !== item);
  const added = inCart(item) ? [] : [{ item, title }];
  state.known.set(item, { title });
  change({ cart: [...others, ...added] });
}

/** What this model's entries are called. */
export const noun = () => (state.model.implicit ? "event" : "rating");

function replace(history) {
  earlier.push(state.history);
  earlier.splice(0, earlier.length - MOST_UNDONE);
  change({ history, user: null });
}

export function undo() {
  if (canUndo()) change({ history: earlier.pop(), user: null });
}

/** Give an item a `rating` or an `event`, which makes it the newest entry. */
export function record({ item, title }, given) {
  const others = state.history.filter((entry) => entry.item !== item);
  state.known.set(item, { title });
  replace([...others, { ...entryOf(item), item, title, ...given }]);
}

export const remove = (item) => replace(state.history.filter((entry) => entry.item !== item));
export const clear = () => replace([]);

/** Put someone else's entries, given newest first, before the visitor's own. Of two for an item, the visitor's stays. */
export function adopt(entries) {
  const own = new Set(ownEntries().map((entry) => entry.item));
  const added = entries.filter((entry) => !own.has(entry.item));
  const replaced = new Set(added.map((entry) => entry.item));
  replace([...added.reverse(), ...state.history.filter((entry) => !replaced.has(entry.item))]);
}

/** An entry as the API's events. There are none if it was made for a model of another sort, or is set aside. */
export function eventsOf({ item, title, rating, event }) {
  if (isAside({ item, title })) return [];
  const { scale, implicit, event_kinds: known } = state.model;
  const kinds = event?.split("|").filter((kind) => known.includes(kind)) ?? [];
  const events = kinds.map((kind) => ({ item, event: kind }));
  if (scale && rating >= scale.low && rating <= scale.high) return [...events, { item, rating }];
  return events.length || !implicit ? events : [{ item }];
}

/** Whom to ask about. These are `events`, since an object of ratings would not keep their order. */
export function someone() {
  if (state.user !== null) return { user: state.user };
  return { events: state.history.flatMap(eventsOf) };
}
