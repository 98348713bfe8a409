// An answer of /explain: the prediction, its path in words, its reasons and its contributions.

import { FALL, RISE, classColour } from "./colours.js";
import { bar, byId, element, fill, items } from "./dom.js";
import { number, percent, requirement, shown } from "./words.js";

const MOST_BARS = 8;
const WHY = {
  learned: "the side that the tree sends missing values to",
  majority: "the side that most rows took",
  blend: "the heaviest of the blended branches",
  parent: "no branch takes it, so this node answers",
};

export function showAnswer(answer, model) {
  const unit = model.exposure === null ? "" : ` per unit of ${model.exposure}`;
  const evidence = model.outcome(model.nodes[answer.leaf]).evidence.join(", ");
  byId("verdict").className = "";
  fill(
    "verdict",
    element("span", { class: "aside" }, model.target + unit),
    element("strong", {}, model.say(answer.prediction)),
    element("span", { class: "aside" }, answer.blend ? `heaviest leaf: ${evidence}` : evidence),
  );
  fill("probabilities", ...probabilities(answer.probabilities ?? {}, model.classes));
  fill("warnings", ...items(answer.warnings ?? []));
  fill("reasons", ...items(answer.reasons.map(({ text }) => text)));
  fill("path", ...items(answer.path.map(stepText)));
  showContributions(answer, model);
}

/** Say why there is no answer. The style sheet then hides what is left of the last one. */
export function showNoAnswer(message) {
  byId("verdict").className = "error";
  fill("verdict", message);
}

function probabilities(byClass, classes) {
  return Object.entries(byClass)
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_BARS)
    .map(([text, share]) => {
      const index = classes.findIndex((label) => String(label) === text || label === Number(text));
      return bar(shown(text), percent(share), classColour(index), 0, share);
    });
}

function showContributions({ baseline, contributions, prediction }, { classes }) {
  const parts = Object.entries(contributions)
    .filter(([, part]) => part)
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  if (parts.length > MOST_BARS) {
    const rest = parts.splice(MOST_BARS - 1);
    parts.push([`${rest.length} others`, rest.reduce((sum, [, part]) => sum + part, 0)]);
  }
  const amounts = parts.map(([, part]) => part);
  const [low, high] = [Math.min(0, ...amounts), Math.max(0, ...amounts)];
  const place = (amount) => (amount - low) / (high - low);
  const size = classes ? (part) => (100 * part).toFixed(1) : number;
  fill(
    "baseline",
    classes
      ? `In points, from ${percent(baseline)} for ${shown(prediction)} on average.`
      : `From ${number(baseline)} on average.`,
  );
  fill(
    "contributions",
    ...parts.map(([name, part]) =>
      part > 0
        ? bar(name, `+${size(part)}`, RISE, place(0), place(part))
        : bar(name, `−${size(-part)}`, FALL, place(part), place(0)),
    ),
  );
}

function stepText(step) {
  const fact = `${step.feature} is ${shown(step.value)}`;
  if (step.via === "surrogate") return `${fact}, so ${stepText(step.surrogate)}`;
  if (step.via !== "value") return `${fact}: ${WHY[step.via]}`;
  return `${fact} (${step.op === "in" ? "in " : ""}${requirement(step)})`;
}
