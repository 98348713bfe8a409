// The drawing of a tree, with the path of the form's row lit.

import { breakable, byId, element } from "./dom.js";
import { Folding } from "./folding.js";
import { layOut } from "./layout.js";
import { counted } from "./words.js";

// In pixels: a card, and the cell of the grid that it sits in.
const [WIDTH, HEIGHT] = [124, 88];
const [COLUMN, ROW] = [132, 118];
const MOST_LINES = 4; // on a card; its tooltip has all
const STEM = 19; // long enough that edges pass below a leaf's number

const px = (lengths) => Object.fromEntries(Object.entries(lengths).map(([k, v]) => [k, `${v}px`]));
const cardOf = (key) => byId(`node-${key}`);

export class Drawing {
  #model;
  #folding;
  #items;
  #path = new Set();
  #blended = new Set();
  #leaf;
  #current = 0; // the key of the one card that Tab stops at

  constructor(model) {
    this.#model = model;
    this.#folding = new Folding(model.nodes, innerWidth > 6 * COLUMN);
    byId("fold").onclick = () => {
      this.#folding.foldToPath();
      this.#draw();
      this.#reveal(this.#leaf);
    };
    this.#draw();
  }

  /** Light an answer's path, and more faintly the others that it blends. Without one, nothing. */
  light({ path = [], leaf, blend = [] } = {}) {
    const ids = ({ path, leaf }) => [...path.map(({ node }) => node), leaf];
    const moved = leaf !== this.#leaf;
    this.#leaf = leaf;
    this.#path = new Set(ids({ path, leaf }));
    this.#blended = new Set(blend.flatMap(ids));
    // The drawing keeps its shape while a value is half typed.
    if (leaf !== undefined) this.#folding.follow(new Set([...this.#path, ...this.#blended]));
    this.#draw();
    if (moved) this.#reveal(leaf);
  }

  #draw() {
    const tree = byId("tree");
    const hadFocus = tree.contains(document.activeElement);
    const items = (this.#items = this.#folding.items());
    layOut(items);
    if (!items.some(({ key }) => key === this.#current)) this.#current = 0;
    const width = Math.max(...items.map(({ column }) => column)) * COLUMN + WIDTH;
    Object.assign(tree.style, px({ width, height: items.at(-1).depth * ROW + HEIGHT }));
    tree.replaceChildren(
      ...items.slice(1).flatMap((item) => this.#edge(item)),
      ...items.map((item) => this.#card(item)),
    );
    if (hadFocus) cardOf(this.#current).focus({ preventScroll: true });
  }

  #glow({ key }) {
    return this.#path.has(key) ? "lit" : this.#blended.has(key) ? "blended" : "";
  }

  /** A stem down from the parent, and an elbow from there to the child. */
  #edge(item) {
    const [from, to] = [item.above, item].map(({ column }) => column * COLUMN + WIDTH / 2);
    const height = ROW - HEIGHT - STEM;
    const top = item.depth * ROW - height;
    const line = (side, box) =>
      element("span", { class: `edge ${side} ${this.#glow(item)}`, style: px(box) });
    const elbow = { top, left: Math.min(from, to), width: Math.abs(to - from), height };
    return [
      line("left", { top: top - STEM, left: from, width: 0, height: STEM }),
      line(to <= from ? "left" : "right", elbow),
    ];
  }

  #card(item) {
    const { key, node, column, depth, below } = item;
    const card = element("button", {
      id: `node-${key}`,
      class: `node ${node?.children.length === 0 ? "leaf" : ""} ${this.#glow(item)}`,
      style: px({ left: column * COLUMN, top: depth * ROW, width: WIDTH, height: HEIGHT }),
      "data-id": node?.id,
      tabindex: key === this.#current ? 0 : -1,
      "aria-expanded": node?.split && below.length > 0,
      "aria-current": key === this.#leaf,
      click: () => this.#toggle(item),
      keydown: (event) => this.#move(item, event),
    });
    if (!node) {
      card.append(counted(item.hidden, "more branch", "more branches"));
      return card;
    }
    const { verdict, evidence, colour, bar } = this.#model.outcome(node);
    const rate = this.#model.event === null ? null : evidence[0];
    const lines = [
      this.#model.branch(node),
      node.split?.feature ?? verdict,
      ...(node.split ? [rate ?? counted(node.samples, "row")] : evidence),
    ];
    card.title = [`Node ${key}`, ...lines].join("\n");
    card.style.setProperty("--colour", colour);
    card.style.setProperty("--bar", bar);
    card.classList.toggle("rated", this.#model.byRate);
    // A rate's counts go on a line of their own.
    const fitting = lines.slice(0, MOST_LINES);
    if (rate) fitting[2] = rate.replace(/ (?=\([^(]*$)/, "\n");
    card.append(...fitting.map((line) => element("span", {}, ...breakable(line))));
    return card;
  }

  #toggle(item) {
    if (item.node && !item.node.split) return;
    // The clicked card stays under the pointer, as far as scrolling can keep it there.
    const key = (this.#current = item.node ? item.key : item.above.below.at(-2).key);
    const before = cardOf(key).offsetLeft;
    this.#folding.toggle(item);
    this.#draw();
    byId("viewport").scrollLeft += cardOf(key).offsetLeft - before;
  }

  #move(item, event) {
    const row = this.#items.filter(({ depth }) => depth === item.depth);
    const targets = {
      ArrowUp: item.above,
      ArrowDown: item.below.find(({ key }) => this.#path.has(key)) ?? item.below[0],
      ArrowLeft: row[row.indexOf(item) - 1],
      ArrowRight: row[row.indexOf(item) + 1],
    };
    if (!(event.key in targets) || event.altKey || event.metaKey) return;
    event.preventDefault();
    cardOf(this.#current).tabIndex = -1;
    this.#current = (targets[event.key] ?? item).key;
    cardOf(this.#current).tabIndex = 0;
    cardOf(this.#current).focus();
  }

  /** Scroll the drawing to a card, but never the page: the form must stay where it is. */
  #reveal(key) {
    const [viewport, card] = [byId("viewport"), cardOf(key)];
    if (!card) return;
    const [frame, box] = [viewport, card].map((part) => part.getBoundingClientRect());
    viewport.scrollBy(
      box.left - frame.left - (viewport.clientWidth - WIDTH) / 2,
      box.bottom - frame.top - viewport.clientHeight + ROW - HEIGHT,
    );
  }
}
