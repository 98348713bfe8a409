// A tidy layout after Reingold and Tilford (1981): subtrees as close as their outlines allow.

/**
 * Give each item a `column`, from 0 and perhaps fractional, with parents centred over children.
 * `items` lists parents before their children, and each has its children in `below`.
 */
export function layOut(items) {
  // An outline is a subtree's [left, right] at each depth, measured from its root.
  const outlines = new Map();
  for (const item of items.toReversed()) {
    const outline = [];
    for (const child of item.below) {
      const next = outlines.get(child);
      outlines.delete(child);
      const gaps = outline.slice(0, next.length).map(([, right], at) => right + 1 - next[at][0]);
      child.column = Math.max(0, ...gaps);
      next.forEach(([left, right], at) => {
        outline[at] = [outline[at]?.[0] ?? left + child.column, right + child.column];
      });
    }
    const centre = (item.below.at(-1)?.column ?? 0) / 2;
    for (const child of item.below) child.column -= centre;
    const centred = outline.map(([left, right]) => [left - centre, right - centre]);
    outlines.set(item, [[0, 0], ...centred]);
  }
  items[0].column = -Math.min(...outlines.get(items[0]).map(([left]) => left));
  for (const item of items) {
    for (const child of item.below) child.column += item.column;
  }
}
