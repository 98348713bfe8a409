// A model file, read for what the page says about its nodes.

import { classColour, gauge, stripes } from "./colours.js";
import { counted, number, percent, requirement, shown } from "./words.js";

const TIE = 1e-10; // shares this close are equal, as in dtcore.model.nodes

export class Model {
  #cutoff;
  #dates;
  #low = Infinity;
  #high = -Infinity;

  constructor({ task, target, features, cutoff, nodes }) {
    const labels = target.kind === "boolean" ? [false, true] : target.categories;
    this.classes = task === "classification" ? labels : null;
    this.target = target.name;
    this.nodes = nodes;
    this.#cutoff = cutoff;
    this.#dates = new Set(features.filter(({ kind }) => kind === "date").map(({ name }) => name));
    for (const node of nodes) {
      node.children ??= [];
      for (const child of node.children) nodes[child].parent = node;
      this.#low = Math.min(this.#low, node.value);
      this.#high = Math.max(this.#high, node.value);
    }
  }

  /** A prediction as text. */
  say(prediction) {
    return this.classes ? shown(prediction) : number(prediction);
  }

  /** What a row must meet to come to `node` from its parent. */
  branch({ id, parent }) {
    if (!parent) return "all rows";
    const { feature, threshold, categories, present } = parent.split;
    const index = id - parent.children[0];
    if (present) return ["present", "missing"][index];
    const op = categories ? "in" : ["<=", ">"][index];
    const bound = brief(threshold, this.#dates.has(feature));
    const text = requirement({ op, threshold: bound, categories: categories?.[index] });
    const { via, child } = parent.otherwise;
    if (via !== "learned" || child !== id) return text;
    return text ? `${text} or missing` : "missing";
  }

  /** What `node` would answer: a `verdict`, its `evidence`, a `colour` and the paint of a `bar`. */
  outcome(node) {
    const rows = counted(node.samples, "row");
    if (!this.classes) {
      const bar = gauge((node.value - this.#low) / (this.#high - this.#low || 1));
      return { verdict: number(node.value), evidence: rows, colour: classColour(0), bar };
    }
    const shares = node.probabilities ?? node.counts.map((count) => count / node.weight);
    const chosen = this.#choose(shares);
    return {
      verdict: shown(this.classes[chosen]),
      evidence: `${percent(shares[chosen])} · ${rows}`,
      colour: classColour(chosen),
      bar: stripes(shares),
    };
  }

  /** The cutoff's class is predicted from its probability up, and never below it. */
  #choose(shares) {
    const ranks = [...shares];
    if (this.#cutoff) {
      const index = this.classes.indexOf(this.#cutoff.class);
      ranks[index] = shares[index] >= this.#cutoff.probability - TIE ? 2 : -1;
    }
    const best = Math.max(...ranks);
    return ranks.findIndex((rank) => rank >= best - TIE);
  }
}

/** A threshold that fits a card, marked if it was rounded. A date may be in UTC seconds. */
function brief(threshold, isDate) {
  if (typeof threshold !== "number") return threshold;
  if (isDate) return `~${new Date(1000 * threshold).toISOString().slice(0, 10)}`;
  if (String(threshold).length <= 10) return threshold;
  return `~${Number(threshold.toPrecision(6))}`;
}
