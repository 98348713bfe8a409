// The form: a field for each feature. The service alone judges what is typed.

import { breakable, byId, element, options } from "./dom.js";
import { shown } from "./words.js";

const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

/** A number if the text spells one. Other text is sent as it is, to be refused in clear words. */
export function typed(text) {
  if (!text.trim()) return null;
  return DECIMAL.test(text.trim()) && Number.isFinite(+text) ? +text : text;
}

export class Form {
  #fields = new Map();

  constructor(features, onChange) {
    for (const [index, feature] of features.entries()) {
      this.#fields.set(feature.name, field(feature, `field-${index}`));
    }
    byId("fields").replaceChildren(...[...this.#fields.values()].map(({ box }) => box));
    byId("fields").oninput = onChange;
  }

  get values() {
    return Object.fromEntries([...this.#fields].map(([name, { read }]) => [name, read()]));
  }

  /** Set the fields that `values` names, and leave the others. */
  apply(values) {
    for (const [name, value] of Object.entries(values)) this.#fields.get(name)?.write(value);
  }

  /** Put each of a refusal's details beside its field. */
  complain(details) {
    const messages = new Map(details.map(({ feature, message }) => [feature, message]));
    for (const [name, { complain }] of this.#fields) complain(messages.get(name) ?? "");
  }
}

function field(feature, id) {
  const categories = feature.kind === "boolean" ? [false, true] : feature.categories;
  const { controls, get, set } = categories && !feature.open ? choice(categories) : entry(feature);
  const [input] = controls;
  const error = element("p", { id: `${id}-error`, class: "error" });
  const missing = element("input", { type: "checkbox" });
  missing.setAttribute("aria-label", `${feature.name} is missing`);
  input.id = id;
  input.setAttribute("aria-describedby", error.id);

  return {
    box: element(
      "div",
      { class: "field" },
      element("label", { for: id }, ...breakable(feature.name)),
      element("label", { class: "aside" }, missing, "missing"),
      element("div", { input: () => (missing.checked = false) }, ...controls),
      error,
    ),
    read: () => (missing.checked ? null : get()),
    write(value) {
      missing.checked = value === null;
      if (value !== null) set(value);
    },
    complain(message) {
      error.textContent = message;
      input.setAttribute("aria-invalid", Boolean(message));
    },
  };
}

function choice(categories) {
  const select = element("select", {}, ...options(categories.map(shown)));
  return {
    controls: [select],
    get: () => categories[select.selectedIndex] ?? null,
    set(value) {
      if (categories.includes(value)) select.selectedIndex = categories.indexOf(value);
    },
  };
}

/** A box for a number, a date or any text, and for a number a slider over its training range. */
function entry({ name, kind, min, max, whole }) {
  const box = element("input", { placeholder: "missing", autocomplete: "off", spellcheck: false });
  const slider = element("input", { type: "range", "aria-label": `${name} slider`, min, max });
  const slides = kind === "numeric" && max > min;
  if (slides) {
    const exponent = Math.floor(Math.log10(max - min)) - 2;
    const step = Number(`1e${whole ? Math.max(exponent, 0) : exponent}`);
    // Steps count from the minimum, so a round minimum gives round values.
    const round = (value) => value.toPrecision(15);
    slider.step = step;
    slider.min = round(Math.floor(min / step) * step);
    slider.max = round(Math.ceil(max / step) * step);
  }
  slider.oninput = () => (box.value = slider.valueAsNumber);
  box.oninput = () => (slider.value = box.value);
  return {
    controls: slides ? [box, slider] : [box],
    get: () => (kind === "numeric" ? typed(box.value) : box.value.trim() || null),
    set: (value) => (box.value = slider.value = value),
  };
}
