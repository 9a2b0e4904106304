// A shop's further lists: what goes with the cart, and what to buy again.

import { hasRepeatBuyers, withCells } from "./catalogue.js";
import { listControls } from "./controls.js";
import { button, byId, titleOf, write } from "./dom.js";
import { cartControls, fill, reasonOf, row } from "./rows.js";
import { ask, task } from "./server.js";
import { state, watch } from "./state.js";
import { cart, someone, toggleInCart } from "./visitor.js";

const LENGTH = 4;

/** A shelf that lists what `wanted()` asks for, and nothing when that is false. */
function shelf(name, wanted, after) {
  let listed = [];
  const show = () => fill(byId(name), listed.map((entry) => row(entry, [reasonOf(entry)], ...cartControls(entry))));
  const refresh = task(byId(`${name}-shelf`), async (signal) => {
    const body = { ...someone(), ...listControls(), explore: 0, reasons: true, n: LENGTH, ...wanted() };
    listed = wanted() ? await withCells((await ask("recommend", { body, signal })).items, signal) : [];
    show();
    after(listed);
  });
  return { show, refresh };
}

const again = shelf(
  "again",
  () => hasRepeatBuyers() && someone().events?.length !== 0 && { repeats: "only" },
  (listed) => (byId("again-shelf").hidden = !listed.length),
);

const withCart = shelf(
  "with-cart",
  () => cart().length > 0 && { cart: cart().map(({ item }) => item) },
  (listed) => {
    const note = cart().length ? "Nothing is left to list." : "Your cart is empty. Put something in it.";
    write(byId("cart-note"), listed.length ? "" : note);
  },
);

function chip(entry) {
  const drop = () => {
    toggleInCart(entry);
    byId("cart-heading").focus();
  };
  return button({ className: "chip", ariaLabel: `Take ${titleOf(entry)} out of the cart` }, drop, titleOf(entry));
}

watch(["history", "user", "controls", "rules"], again.refresh);
watch(["history", "user", "controls", "rules", "cart"], withCart.refresh);
watch(["cart"], () => {
  byId("with-cart-shelf").hidden = !state.model.carts;
  byId("cart").replaceChildren(...cart().map(chip));
  again.show();
  withCart.show();
});
