// What the page knows. Each part of the page watches the fields that it shows.

// The tab keeps these through a reload.
const KEPT = {
  key: "",
  // The visitor's own {item, title, rating?, event?}, oldest first.
  history: [],
  // The {item, title} in the visitor's cart.
  cart: [],
  // The id of an existing user whose list is shown instead.
  user: null,
  // The list controls that the visitor has moved. The others are left to the model.
  controls: {},
  // Catalogue filters: {column, operator, value}.
  rules: [],
  // The id under which the visitor has saved their history to the server's store.
  saved: null,
};

function restored() {
  try {
    return JSON.parse(sessionStorage.getItem("lreap"));
  } catch {
    return null;
  }
}

function keep() {
  try {
    sessionStorage.setItem("lreap", JSON.stringify(Object.fromEntries(Object.keys(KEPT).map((name) => [name, state[name]]))));
  } catch {
    // Storage is blocked or full. The page works without it.
  }
}

export const state = {
  ...KEPT,
  ...restored(),
  // The answer of /model. Setting it redraws everything.
  model: null,
  // What this model calls the items that the tab held when it came into service: {title}, by id.
  known: new Map(),
  // The history of `user`, newest first.
  theirs: [],
  // What a row's control records: null for stars, or a kind of event, which is "" if there are no kinds.
  action: null,
  // The {item, title} whose similar items are shown.
  opened: null,
};

const watchers = [];

export function watch(names, action) {
  watchers.push({ names: ["model", ...names], action });
}

export function change(fields) {
  Object.assign(state, fields);
  if (Object.keys(KEPT).some((name) => name in fields)) keep();
  if (!state.model) return;
  for (const { names, action } of watchers) if (names.some((name) => name in fields)) action();
}
