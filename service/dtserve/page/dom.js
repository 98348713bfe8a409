// Building elements. A string only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

/** A new element. An attribute whose value is a function listens for the event of that name. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (name === "style") Object.assign(made.style, value);
    else if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

/** Replace an element's content, unless it is the same: a screen reader would say it again. */
export function fill(id, ...children) {
  const target = byId(id);
  const next = target.cloneNode();
  next.append(...children);
  if (!next.isEqualNode(target)) target.replaceChildren(...next.childNodes);
}

/** A name as content that may wrap after each underscore. */
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr")]);

export const items = (texts) => texts.map((text) => element("li", {}, text));

export const aside = (text) => element("p", { class: "aside" }, text);

export const options = (texts) => texts.map((text, index) => new Option(text, index));

/** A row of a bar chart. The bar spans `from` to `to`, as shares of the whole width. */
export function bar(label, figure, colour, from, to) {
  const [marginLeft, width] = [from, to - from].map((share) => `${100 * share}%`);
  const style = { marginLeft, width, background: colour };
  return element(
    "div",
    {},
    element("span", { title: label }, label),
    element("span", { class: "track" }, element("span", { style })),
    element("span", {}, figure),
  );
}
