// Stars, in halves, on any rating scale.

import { button, counted, element, number } from "./dom.js";

/** Each {stars, rating} that can be given. A scale such as 0.5-4 has its own number of stars, and any other five. */
function choicesOn({ low, high }) {
  const own = [3, 4, 5].includes(high) && low >= 0 && low <= 1;
  const count = own ? high : 5;
  const fromZero = low >= 0 && low <= high / count;
  const ratingOf = (stars) => (fromZero ? (high * stars) / count : low + ((high - low) * (stars - 1)) / (count - 1));
  return Array.from({ length: 2 * count }, (_, at) => (at + 1) / 2)
    .map((stars) => ({ stars, rating: Math.min(high, ratingOf(stars)) }))
    .filter(({ stars, rating }) => rating >= low && (fromZero || stars >= 1));
}

function nearest(choices, rating) {
  if (rating === undefined) return undefined;
  return choices.reduce((best, one) => (Math.abs(one.rating - rating) <= Math.abs(best.rating - rating) ? one : best));
}

/** The shapes, and a function that fills them up to a {stars, rating}. */
function drawing(choices) {
  const shapes = Array.from({ length: choices.at(-1).stars }, () => element("span", { className: "star" }));
  const value = element("span", { className: "value", ariaHidden: true });
  const paint = (choice) => {
    shapes.forEach((shape, at) => (shape.dataset.fill = Math.max(0, Math.min(1, (choice?.stars ?? 0) - at))));
    value.textContent = choice ? number(choice.rating) : "";
  };
  return { shapes, paint, group: element("div", { className: "stars" }, value, ...shapes) };
}

/** Stars that only show a rating. */
export function givenStars(scale, rating) {
  const choices = choicesOn(scale);
  const { group, paint } = drawing(choices);
  paint({ ...nearest(choices, rating), rating });
  return Object.assign(group, { role: "img", ariaLabel: `Rated ${number(rating)}` });
}

/** Buttons that are one tab stop. Arrows move among them; Enter, Space or a digit rates. */
export function stars(scale, label, rating, rate) {
  const choices = choicesOn(scale);
  const given = nearest(choices, rating);
  const { group, shapes, paint } = drawing(choices);
  const rest = () => paint(given && { ...given, rating });
  const buttons = choices.map((choice) => {
    const properties = {
      className: choice.stars % 1 ? "half" : "whole",
      tabIndex: -1,
      ariaLabel: counted(choice.stars, "star"),
      ariaPressed: choice === given,
      onpointermove: (event) => event.pointerType === "mouse" && paint(choice),
      onfocus: (event) => event.target.matches(":focus-visible") && paint(choice),
    };
    const made = button(properties, () => choice.rating === rating || rate(choice.rating));
    shapes[Math.ceil(choice.stars) - 1].append(made);
    return made;
  });
  buttons[Math.max(0, choices.indexOf(given))].classList.add("stop");

  const onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const typed = buttons[choices.findIndex((choice) => String(choice.stars) === event.key)];
    const target = step ? buttons[buttons.indexOf(event.target) + step] : typed;
    if (!target) return;
    event.preventDefault();
    target.focus();
    typed?.click();
  };
  rest();
  group.addEventListener("focusout", rest);
  return Object.assign(group, { role: "group", ariaLabel: label, onkeydown, onpointerleave: rest });
}
