// Choosing a model and a version, and keeping up with the store.

import { Refusal, call, modelPath } from "./api.js";
import { Bench } from "./bench.js";
import { byId, element, fill } from "./dom.js";
import { showDrift, showNoDrift } from "./drift.js";
import { clearOutcome, showRelease } from "./release.js";
import { counted, number } from "./words.js";

const REFRESH_MS = 5000;
const HEADLINE_SCORES = { auc: "AUC", d2: "D²", accuracy: "accuracy", r2: "R²" };

const linked = () => new URLSearchParams(location.hash.slice(1)).get("model");

let wanted = { name: linked() };
let latest = 0; // counts refreshes, so that a slow one never draws over a later one
let bench;

function choose(name, version) {
  wanted = { name, version };
  history.replaceState(null, "", `#${new URLSearchParams({ model: name })}`);
  clearOutcome();
  return refresh();
}

async function refresh() {
  const turn = ++latest;
  const current = () => turn === latest;
  try {
    await update(current);
    if (current()) fill("failure");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (current()) fill("failure", error.message);
  }
  if (current()) document.querySelector("main").hidden = !bench || !isWanted(bench);
}

const isWanted = ({ name, version }) => name === wanted.name && version === wanted.version;

async function update(current) {
  const { models, problems, default: usual } = await call("GET", "models");
  if (!current()) return;
  fill("problems", ...problems.map(({ message }) => element("p", {}, message)));
  const named = (name) => models.find((model) => model.name === name);
  const listed = named(wanted.name) ?? named(usual) ?? models[0];
  if (!listed) {
    const message = "The store has no model yet. Train one: dtcore train DATA --target COLUMN";
    throw new Refusal({ message });
  }
  const { name, live, versions } = listed;
  const version = (name === wanted.name ? wanted.version : null) ?? live ?? versions.at(-1);
  wanted = { name, version };
  offer("model", models.map(({ name }) => [name, name]), name);
  offer("version", versions.map((v) => [v === live ? `${v} (live)` : v, v]).reverse(), version);

  const isLoaded = bench && isWanted(bench);
  const [about, file, verdicts] = await Promise.all([
    call("GET", modelPath(name, `?version=${version}`)),
    isLoaded ? null : call("GET", modelPath(name, `/tree?version=${version}`)),
    isLoaded ? null : call("GET", modelPath(name, `/verdicts?version=${version}`)),
  ]);
  if (!current()) return;
  if (file) bench = new Bench(about, file, verdicts, bench);
  document.querySelector("main").hidden = false;
  fill("about", summary(about));
  showRelease(about, version, (live) => choose(name, live));
  await call("GET", modelPath(name, "/drift")).then(
    (drift) => current() && showDrift(drift),
    (error) => current() && showNoDrift(error),
  );
}

/** Fill a menu with `[text, value]` pairs. */
function offer(id, pairs, chosen) {
  fill(id, ...pairs.map(([text, value]) => new Option(text, value)));
  if (byId(id).value !== String(chosen)) byId(id).value = chosen;
}

function summary({ task, rows, leaves, depth, scores }) {
  const headlines = Object.entries(HEADLINE_SCORES)
    .filter(([key]) => typeof scores[key] === "number")
    .map(([key, label]) => `${label} ${number(scores[key])}`);
  const size = [counted(leaves, "leaf", "leaves"), `depth ${depth}`, counted(rows, "row")];
  return [task, ...size, ...headlines].join(" · ");
}

window.onhashchange = () => choose(linked());
byId("model").onchange = ({ target }) => choose(target.value);
byId("version").onchange = ({ target }) => choose(wanted.name, Number(target.value));
for (;;) {
  if (!document.hidden || !bench) await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
