// What the catalogue says of items: their price and stock, and whether their ids still mean the same.

import { element } from "./dom.js";
import { ask } from "./server.js";
import { state } from "./state.js";

const NO_STOCK = /^(0|no|n|false|out([ _]of[ _]stock)?|sold[ _]out)$/i;

function columnLike(...patterns) {
  const columns = state.model.columns.filter(({ kind }) => kind === "number" || kind === "category");
  return patterns.map((pattern) => columns.find(({ name }) => pattern.test(name))).find(Boolean)?.name;
}

const priceColumn = () => columnLike(/^price$/i, /price/i);
const stockColumn = () => columnLike(/^(in[ _]?stock|stock|available|availability)$/i);

/** Whether people buy this model's items, and come back for them. */
export const hasRepeatBuyers = () => state.model.repeats && (state.model.carts || Boolean(priceColumn()));

/** The {item, title, cells} of those items that the model knows, by id. */
export async function rowsOf(items, signal) {
  if (!items.length) return new Map();
  const answer = await ask("catalogue", { body: { items: [...new Set(items)] }, signal });
  return new Map(answer.items.map((row) => [row.item, row]));
}

/** The entries, with their `cells` if any of those are shown. */
export async function withCells(entries, signal) {
  if (!priceColumn() && !stockColumn()) return entries;
  const rows = await rowsOf(entries.map(({ item }) => item), signal);
  return entries.map((entry) => ({ ...entry, cells: rows.get(entry.item)?.cells }));
}

/** An entry's price and lack of stock, as elements. The catalogue names no currency. */
export function offerOf({ cells = {} }) {
  const price = cells[priceColumn()];
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return [
    ...(price === undefined ? [] : [element("span", { className: "price" }, price.toLocaleString("en", digits))]),
    ...(NO_STOCK.test(cells[stockColumn()]) ? [element("span", { className: "sold-out" }, "Out of stock")] : []),
  ].flatMap((part) => [part, " "]);
}
