// What would change the answer: the outcome that is asked for, and the changes that reach it.

import { aside, byId, element, options } from "./dom.js";
import { typed } from "./form.js";
import { percent, shown } from "./words.js";

export class Counterfactuals {
  #model;
  #onPick;
  #read;
  #byClass;

  /** `onPick` gets the changes of the one that is clicked. */
  constructor(model, onChange, onPick) {
    const subject = model.onlyRanks ? `Probability of ${shown(model.event)}: at` : "At";
    this.#byClass = model.classes && !model.onlyRanks;
    const { controls, read } = this.#byClass ? wantedClass(model.classes) : wantedRange(subject);
    this.#model = model;
    this.#onPick = onPick;
    this.#read = read;
    byId("desired").replaceChildren(...controls);
    byId("desired").oninput = onChange;
  }

  /** The `desired` of a request; undefined if none is asked for. */
  get desired() {
    return this.#read();
  }

  show({ counterfactuals, note }, values) {
    const list = byId("counterfactuals");
    const hadFocus = list.contains(document.activeElement);
    const asked = this.#byClass || this.desired;
    const none = aside(
      asked ? (note ?? "No change is found.") : "Give a bound to see what reaches it.",
    );
    const buttons = counterfactuals.map((found) => this.#button(found, values));
    list.replaceChildren(...(buttons.length ? buttons : [none]));
    if (hadFocus) (buttons[0] ?? byId("desired").querySelector("input, select")).focus();
  }

  #button({ changes, prediction, probability }, values) {
    const lines = Object.entries(changes).map(([name, value]) =>
      element("span", {}, `${name}: ${shown(values[name])} → `, element("b", {}, shown(value))),
    );
    const gives =
      probability === undefined
        ? this.#model.say(prediction)
        : `${shown(this.#model.event)} ${percent(probability)}`;
    const outcome = element("span", { class: "aside" }, `gives ${gives}`);
    return element("button", { click: () => this.#onPick(changes) }, ...lines, outcome);
  }
}

function wantedClass(classes) {
  const select = element("select", {}, ...options(["any other class", ...classes.map(shown)]));
  return {
    controls: [element("label", {}, "Aim for", select)],
    read: () => classes[select.selectedIndex - 1],
  };
}

function wantedRange(subject) {
  const [min, max] = [element("input"), element("input")];
  return {
    controls: [
      element("label", {}, `${subject} least`, min),
      element("label", {}, `${subject} most`, max),
    ],
    read() {
      const bounds = Object.entries({ min: typed(min.value), max: typed(max.value) });
      const given = bounds.filter(([, bound]) => bound !== null);
      return given.length ? Object.fromEntries(given) : undefined;
    },
  };
}
