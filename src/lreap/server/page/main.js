// Starts the page. Each part watches the state by itself, and they are redrawn in this order.

import "./search.js";
import "./controls.js";
import "./list.js";
import "./shelves.js";
import "./history.js";
import "./users.js";
import "./saving.js";
import "./similar.js";
import { connect } from "./connection.js";
import { byId } from "./dom.js";
import { undo } from "./visitor.js";

/** With the old words selected, so that typing replaces them. */
function startSearch() {
  byId("search").focus();
  byId("search").select();
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type='range'], [type='radio']), select")) return;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "/" && !command) startSearch();
  else if (event.key === "z" && command && !event.shiftKey) undo();
  else return;
  event.preventDefault();
});

connect();
