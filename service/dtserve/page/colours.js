// What colours mean: a class each, or a scale of values.

// Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
const CLASSES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"];
const OTHER = "#9aa3ad";

export const [RISE, FALL] = [CLASSES[0], CLASSES[5]];

export const classColour = (index) => CLASSES[index] ?? OTHER;

/** A CSS background with a stripe for each class, as wide as its share. */
export function stripes(shares) {
  let end = 0;
  const stops = shares
    .slice(0, CLASSES.length)
    .map((share, index) => `${CLASSES[index]} 0 ${100 * (end += share)}%`);
  return `linear-gradient(to right, ${stops}, ${OTHER} 0)`;
}

/** A CSS background that is filled up to `share`. */
export const gauge = (share, colour = RISE) =>
  `linear-gradient(to right, ${colour} ${100 * share}%, var(--line) 0)`;

/** From pale for the safest node, at 0, to vermilion for the riskiest, at 1. */
export const riskColour = (part) => `color-mix(in srgb, ${FALL} ${100 * part}%, #fff7d1)`;
