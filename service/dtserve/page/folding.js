// Which of a tree's nodes are drawn: the path, the branches beside it, and what was opened.

const MOST_UNFOLDED = 31; // a tree of up to this many nodes starts fully open, given room
const BRANCHES_AT_ONCE = 6;

export class Folding {
  #nodes;
  #startsOpen;
  #chosen = new Map(); // by node: how many of its branches the user asked for
  #lit = new Set();

  constructor(nodes, roomy) {
    this.#nodes = nodes;
    this.#startsOpen = roomy && nodes.length <= MOST_UNFOLDED;
  }

  /** Open the nodes that a row came through, even if they were folded by hand. */
  follow(lit) {
    this.#lit = lit;
    for (const id of lit) if (this.#chosen.get(id) === 0) this.#chosen.delete(id);
  }

  foldToPath() {
    this.#startsOpen = false;
    this.#chosen.clear();
  }

  /** Open or fold an item's node, or show more of the branches that the item stands for. */
  toggle({ node, below, above }) {
    if (node) this.#chosen.set(node.id, below.length ? 0 : BRANCHES_AT_ONCE);
    else this.#chosen.set(above.node.id, 2 * above.below.length);
  }

  /**
   * What to draw, breadth first. An item has a `key`, a `depth`, the items `above` and `below`,
   * and either a `node` or the number of branches that are `hidden` in its place.
   */
  items() {
    const items = [{ key: 0, node: this.#nodes[0], depth: 0, below: [] }];
    for (const above of items) {
      const limit = above.node ? this.#limit(above.node) : 0;
      if (!limit) continue;
      const { id, children } = above.node;
      const drawn = children.filter((child, at) => at < limit || this.#lit.has(child));
      const parts = drawn.map((key) => ({ key, node: this.#nodes[key] }));
      const hidden = children.length - drawn.length;
      if (hidden) parts.push({ key: `${id}-more`, hidden });
      above.below = parts.map((part) => ({ ...part, above, depth: above.depth + 1, below: [] }));
      items.push(...above.below);
    }
    return items;
  }

  #limit({ id }) {
    const usual = this.#startsOpen ? Infinity : this.#lit.has(id) ? BRANCHES_AT_ONCE : 0;
    return this.#chosen.get(id) ?? usual;
  }
}
