// How far the live version's recent traffic has moved from its training data.

import { aside, element, fill } from "./dom.js";
import { counted, percent } from "./words.js";

const MOST_LINES = 6;
// The customary readings of the population stability index.
const READINGS = [
  [0.25, "shifted"],
  [0.1, "moving"],
  [-Infinity, "steady"],
];

export function showDrift(drift) {
  const leaves = drift.rows ? drift.leaves : [];
  const moved = largest(leaves, ({ training, recent }) => Math.abs(recent - training));
  const gaps = largest(drift.features, ({ missing, training_missing: usual, unseen }) =>
    missing === null ? unseen : Math.abs(missing - usual) + unseen,
  );
  fill(
    "drift",
    headline(drift),
    aside(drift.refused_rows ? `Refused: ${counted(drift.refused_rows, "row")}.` : ""),
    element(
      "div",
      { class: "tables" },
      ...table(
        ["Leaf", "In training", "Recently"],
        moved.map(({ leaf, training, recent }) => [String(leaf), training, recent]),
      ),
      ...table(
        ["Feature", "Missing in training", "Missing recently", "Unseen"],
        gaps.map((f) => [f.name, f.training_missing, f.missing, f.unseen]),
      ),
    ),
  );
}

export const showNoDrift = (error) => fill("drift", aside(error.message));

function headline({ version, rows, psi }) {
  if (psi === null) {
    return aside(`Version ${version} has answered no recent traffic. This form does not count.`);
  }
  const [, reading] = READINGS.find(([least]) => psi > least);
  return element(
    "p",
    {},
    element("span", { class: `badge ${reading}` }, reading),
    ` PSI ${psi.toFixed(2)} over ${counted(rows, "recent row")} of version ${version}.`,
  );
}

function largest(entries, change) {
  const changed = entries.filter(change);
  return changed.sort((a, b) => change(b) - change(a)).slice(0, MOST_LINES);
}

/** A table whose lines are a name and some shares, in a list that is empty without lines. */
function table(headings, lines) {
  const head = element("tr", {}, ...headings.map((text) => element("th", {}, text)));
  const figure = (share) => (share === null ? "–" : percent(share));
  const body = lines.map(([name, ...shares]) =>
    element("tr", {}, ...[name, ...shares.map(figure)].map((text) => element("td", {}, text))),
  );
  return lines.length ? [element("table", {}, head, ...body)] : [];
}
