// The controls that shape the list: its horizon, the sliders and the catalogue's filters.

import { button, byId, element, number, onSubmit } from "./dom.js";
import { change, state, watch } from "./state.js";

const HORIZONS = {
  next: ["Next", "very next item"],
  soon: ["Soon", "coming days"],
  ever: ["Ever", "any time"],
};
const OPERATORS = {
  tags: { "=": "has", "!=": "lacks" },
  category: { "=": "is", "!=": "is not" },
  number: { "<=": "at most", ">=": "at least", "=": "is", "!=": "is not" },
  date: { ">=": "from", "<=": "up to" },
};
const SLIDERS = ["love", "diversity", "explore"];

const columns = () => state.model.columns.filter(({ kind }) => kind in OPERATORS);
const columnNamed = (name) => columns().find((column) => column.name === name);
const wordFor = ({ column, operator }) => OPERATORS[columnNamed(column)?.kind]?.[operator];
const hasHorizons = () => state.model.horizons.length > 1;
const set = (control) => change({ controls: { ...state.controls, ...control } });

// A rule or a control may be left from another model, which this one would refuse.
const rules = () => state.rules.filter(wordFor);
// The space keeps a value such as <18 apart from the operator.
export const where = () => rules().map(({ column, operator, value }) => `${column}${operator} ${value}`);

export function listControls() {
  const { horizon, love, diversity, explore } = state.controls;
  return {
    diversity,
    ...(hasHorizons() && { horizon }),
    ...(state.model.love !== null && { love }),
    ...(state.model.columns.length > 0 && { explore }),
    ...(rules().length > 0 && { where: where() }),
  };
}

function horizonChoice(horizon) {
  const [name, meaning] = HORIZONS[horizon];
  const checked = horizon === (state.controls.horizon ?? state.model.horizon);
  const radio = element("input", { type: "radio", name: "horizon", checked, onchange: () => set({ horizon }) });
  return element("label", {}, radio, element("b", {}, name), " ", element("span", {}, meaning));
}

function showControls() {
  const { model, controls } = state;
  byId("horizons").hidden = !hasHorizons();
  byId("horizons").replaceChildren(...model.horizons.map(horizonChoice));
  byId("balance").hidden = model.love === null;
  byId("explore-field").hidden = !model.columns.length;
  for (const name of SLIDERS) byId(name).value = controls[name] ?? model[name] ?? 0;
  byId("rule-form").hidden = !columns().length;
  byId("more-heading").textContent = columns().length ? "Filters and variety" : "Variety";
  byId("column").replaceChildren(...columns().map(({ name }) => new Option(name, name)));
  if (columns().length) showColumn();
}

function showColumn() {
  const { kind, values, low, high } = columnNamed(byId("column").value);
  byId("operator").replaceChildren(...Object.entries(OPERATORS[kind]).map(([sign, word]) => new Option(word, sign)));
  byId("values").replaceChildren(...(values ?? []).map((value) => new Option(value, value)));
  let placeholder = values?.length ? `Such as ${values[0]}` : "";
  if (kind === "number" && low !== null) placeholder = `${number(low)} to ${number(high)}`;
  Object.assign(byId("value"), { type: ["number", "date"].includes(kind) ? kind : "text", value: "", placeholder });
}

function chip(rule) {
  const words = `${rule.column} ${wordFor(rule)} ${rule.value}`;
  const drop = () => {
    change({ rules: state.rules.filter((other) => other !== rule) });
    byId("more-heading").focus();
  };
  return button({ className: "chip", ariaLabel: `Drop the filter ${words}` }, drop, words);
}

for (const name of SLIDERS) byId(name).oninput = ({ target }) => set({ [name]: target.valueAsNumber });
byId("column").onchange = showColumn;
onSubmit("rule-form", () => {
  const [column, operator, value] = ["column", "operator", "value"].map((id) => byId(id).value);
  const rule = { column, operator, value: value.trim() };
  byId("value").value = "";
  change({ rules: [...state.rules.filter((other) => JSON.stringify(other) !== JSON.stringify(rule)), rule] });
});

watch([], showControls);
watch(["rules"], () => byId("rules").replaceChildren(...rules().map(chip)));
