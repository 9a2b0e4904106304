// Small helpers. Ids, titles and messages only ever enter the page as text nodes.

export const byId = (id) => document.getElementById(id);
export const titleOf = (entry) => entry.title || `Item ${entry.item}`;
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const day = (seconds) =>
  new Date(1000 * seconds).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A button that ignores the second half of a double click, by when another may lie under the pointer. */
export function button(properties, action, ...children) {
  const onclick = (event) => event.detail > 1 || action();
  return element("button", { type: "button", onclick, ...properties }, ...children);
}

/** Set a text only if it differs, since a screen reader speaks a live region whenever it is set. */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}
