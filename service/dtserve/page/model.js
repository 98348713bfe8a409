// A model file, read for what the page says about its nodes.

import { classColour, gauge, riskColour, stripes } from "./colours.js";
import { number, requirement, shown } from "./words.js";

const TIE = 1e-10; // shares this close are equal, as in dtcore.model.nodes

export class Model {
  #cutoff;
  #dates;
  #verdicts;
  #event;
  #low = Infinity;
  #high = -Infinity;

  constructor({ task, target, features, cutoff, nodes, event, exposure }, verdicts) {
    const labels = target.kind === "boolean" ? [false, true] : target.categories;
    this.classes = task === "classification" ? labels : null;
    this.target = target.name;
    this.nodes = nodes;
    this.event = event;
    this.exposure = exposure;
    this.byRate = verdicts.by_rate;
    this.onlyRanks = verdicts.by_rate && !verdicts.predicts_event;
    this.#verdicts = verdicts.nodes;
    this.#event = this.classes?.indexOf(event);
    this.#cutoff = cutoff;
    this.#dates = new Set(features.filter(({ kind }) => kind === "date").map(({ name }) => name));
    for (const node of nodes) {
      node.children ??= [];
      for (const child of node.children) nodes[child].parent = node;
      this.#low = Math.min(this.#low, this.#level(node));
      this.#high = Math.max(this.#high, this.#level(node));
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
    const { answer: verdict, evidence } = this.#verdicts[node.id];
    const part = (this.#level(node) - this.#low) / (this.#high - this.#low || 1);
    if (!this.classes) return { verdict, evidence, colour: classColour(0), bar: gauge(part) };
    if (this.byRate) {
      const colour = riskColour(part);
      return { verdict, evidence, colour, bar: gauge(part, colour) };
    }
    const shares = sharesOf(node);
    return { verdict, evidence, colour: classColour(this.#choose(shares)), bar: stripes(shares) };
  }

  /** What a scale of colours goes by. Without the root, one risky leaf would flatten the rest. */
  #level(node) {
    return this.byRate ? Math.sqrt(sharesOf(node)[this.#event]) : node.value;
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

const sharesOf = (node) => node.probabilities ?? node.counts.map((count) => count / node.weight);

/** A threshold that fits a card, marked if it was rounded. A date may be in UTC seconds. */
function brief(threshold, isDate) {
  if (typeof threshold !== "number") return threshold;
  if (isDate) return `~${new Date(1000 * threshold).toISOString().slice(0, 10)}`;
  if (String(threshold).length <= 10) return threshold;
  return `~${Number(threshold.toPrecision(6))}`;
}
