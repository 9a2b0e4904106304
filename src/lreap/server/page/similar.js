// The items most like a chosen one, in a dialog.

import { withCells } from "./catalogue.js";
import { where } from "./controls.js";
import { byId, titleOf, write } from "./dom.js";
import { cartControls, controlFor, fill, row } from "./rows.js";
import { ask, task } from "./server.js";
import { change, state, watch } from "./state.js";

const dialog = byId("similar-card");
let similar = [];
// The list that the dialog was opened from. Its rows may be replaced meanwhile.
let opener = null;

function show() {
  const note = ({ score }) => [`Similarity ${score.toFixed(2)}`];
  fill(byId("similar"), similar.map((entry) => row(entry, note(entry), controlFor(entry), ...cartControls(entry))));
}

const load = task(dialog, async (signal) => {
  const query = [["item", state.opened.item], ["n", 8], ...where().map((rule) => ["where", rule])];
  similar = await withCells((await ask("similar", { query, signal })).items, signal);
  const among = where().length ? ", among those that pass your filters" : "";
  write(byId("similar-note"), similar.length ? `The most alike first${among}.` : `No item is like it${among}.`);
  show();
});

function open() {
  if (!state.opened) return;
  if (!dialog.open) {
    opener = document.activeElement.closest(".rows");
    similar = [];
    show();
    dialog.showModal();
  }
  write(byId("similar-heading"), `More like ${titleOf(state.opened)}`);
  load();
}

byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const inside = event.x >= left && event.x <= right && event.y >= top && event.y <= bottom;
  if (event.target === dialog && event.detail === 1 && !inside) dialog.close();
};
dialog.onclose = () => {
  change({ opened: null });
  opener?.querySelector("[tabindex='0']")?.focus({ preventScroll: true });
};

watch(["opened"], open);
watch(["history", "cart"], show);
