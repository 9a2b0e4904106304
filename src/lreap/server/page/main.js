// Starts the page. Each part watches the state by itself, and they are redrawn in this order.

import "./search.js";
import "./controls.js";
import "./list.js";
import "./history.js";
import "./users.js";
import "./saving.js";
import "./similar.js";
import { connect } from "./connection.js";
import { byId } from "./dom.js";
import { undo } from "./visitor.js";

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input:not([type='range'], [type='radio']), select")) return;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "/" && !command) byId("search").focus();
  else if (event.key === "z" && command && !event.shiftKey) undo();
  else return;
  event.preventDefault();
});

connect();
