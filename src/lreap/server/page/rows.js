// Lists of items. Tab stops only in a list's current row, and the arrow keys change that row.

import { hasRepeatBuyers, offerOf } from "./catalogue.js";
import { button, element, titleOf } from "./dom.js";
import { stars } from "./stars.js";
import { change, state } from "./state.js";
import { entryOf, inCart, record, remove, toggleInCart } from "./visitor.js";

const stopsOf = (row) => [...(row?.querySelectorAll(".stop") ?? [])];

/** An item's title, which opens its similar items, with a `note` beneath and `controls` beside it. */
export function row(entry, note, ...controls) {
  const properties = { className: "title stop", tabIndex: -1, title: "Show similar items", ariaHasPopup: "dialog" };
  const title = button(properties, () => change({ opened: entry }), titleOf(entry));
  const words = element("div", { className: "words" }, title, element("p", { className: "note" }, ...offerOf(entry), ...note));
  const made = element("li", {}, words, element("div", { className: "actions" }, ...controls));
  made.dataset.item = entry.item;
  return made;
}

/** Stars for an item. `before` runs just before the visitor's history changes. */
export function starsFor(entry, before = () => {}) {
  return stars(state.model.scale, titleOf(entry), entryOf(entry.item)?.rating, (rating) => {
    before();
    record(entry, { rating });
  });
}

/** What the visitor can do with an item: give it stars, or switch an event on and off. */
export function controlFor(entry, before = () => {}) {
  const event = state.action;
  if (event === null) return starsFor(entry, before);
  const own = entryOf(entry.item);
  const on = own?.event === event;
  const toggle = () => {
    before();
    if (!on) record(entry, { event });
    else if (own.rating === undefined) remove(entry.item);
    else record(entry, { event: undefined });
  };
  const name = event || (hasRepeatBuyers() ? "Bought" : "Add");
  const properties = { className: "toggle stop", tabIndex: -1, ariaPressed: on, ariaLabel: `${name}: ${titleOf(entry)}` };
  return button(properties, toggle, name);
}

/** A button that puts an item in the cart or takes it out, if the model knows of carts. */
export function cartControls(entry) {
  if (!state.model.carts) return [];
  const properties = { className: "toggle stop", tabIndex: -1, ariaPressed: inCart(entry.item), ariaLabel: `Cart: ${titleOf(entry)}` };
  return [button(properties, () => toggleInCart(entry), "Cart")];
}

export const reasonOf = ({ reason }) => (state.user === null ? reason : reason.replace(/^Because you /, "Because they "));

/** Make `row` the list's only row with tab stops. Of its stars, the one in focus is the stop. */
function enter(list, row, focused) {
  for (const stop of list.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
  for (const stop of stopsOf(row)) (stop.closest(".stars")?.contains(focused) ? focused : stop).tabIndex = 0;
}

/** Which of its row's stops a button is, or is among. */
function columnOf(target) {
  return stopsOf(target.closest("li")).findIndex((stop) => (stop.closest(".stars") ?? stop).contains(target));
}

export function focusRow(row, column, options) {
  const stops = stopsOf(row);
  (stops[column] ?? stops.at(-1))?.focus(options);
}

/** Replace a list's rows. The current row, and the focus, stay with their item or else at their place. */
export function fill(list, rows) {
  const focused = list.contains(document.activeElement) && document.activeElement;
  const current = list.querySelector("[tabindex='0']")?.closest("li");
  const place = Math.max(0, [...list.children].indexOf(current));
  const column = focused && columnOf(focused);
  const same = rows.find((one) => one.dataset.item === current?.dataset.item);
  const next = (focused && same) || rows[place] || rows.at(-1);
  list.replaceChildren(...rows);
  enter(list, next, null);
  if (focused) focusRow(next, column, { preventScroll: true });
}

for (const list of document.querySelectorAll(".rows")) {
  list.addEventListener("focusin", ({ target }) => enter(list, target.closest("li"), target));
  list.addEventListener("keydown", (event) => {
    // A key that is held down would go on to rate or remove whichever item takes the row.
    if (event.repeat && event.key === "Enter") return event.preventDefault();
    const here = event.target.closest("li");
    const rows = {
      ArrowUp: here?.previousElementSibling,
      ArrowDown: here?.nextElementSibling,
      Home: list.firstElementChild,
      End: list.lastElementChild,
    };
    if (!here || !(event.key in rows)) return;
    event.preventDefault();
    focusRow(rows[event.key], columnOf(event.target));
  });
}
