// What is live and what is on trial, and the buttons that change it.

import { callWith, modelPath } from "./api.js";
import { byId, element, fill, items } from "./dom.js";
import { counted, percent } from "./words.js";

/** Show a model's state. `onChange` gets the live version after a promotion or a rollback. */
export function showRelease({ name, live, promoted, candidate }, version, onChange) {
  fill("live", live === null ? "No version is live." : `Version ${live} is live.`);
  fill("candidate", candidate ? trial(candidate) : "");
  fill("promote", `Promote version ${version}`);
  fill("rollback", candidate ? `End the ${candidate.role}` : "Roll back");
  byId("promote").disabled = version === live;
  byId("promote").onclick = () => promote(false);
  // Each button acts only on the state that the page shows.
  const expect = promoted ?? live;
  const [method, route] = candidate ? ["DELETE", "/candidate"] : ["POST", "/rollback"];
  // A second rollback would go back further, so a double click counts once.
  byId("rollback").onclick = ({ detail }) => detail < 2 && change(method, route, { expect });

  function promote(force) {
    const attributes = { class: "danger", click: () => promote(true) };
    const insist = element("button", attributes, `Promote version ${version} anyway`);
    change("PUT", "/live", { version, force, expect }, insist);
  }

  async function change(method, route, body, insist) {
    const token = byId("admin-token").value.trim();
    const controls = byId("admin-token").closest(".controls");
    if (controls.ariaBusy === "true") return;
    controls.ariaBusy = "true";
    clearOutcome();
    try {
      const path = modelPath(name, route);
      const { live, was, differences, warnings } = await callWith(token, method, path, body);
      await onChange(live);
      const message = live === was ? `Version ${live} stays live.` : `Version ${live} is now live.`;
      report("done", message, [...differences, ...warnings]);
    } catch (error) {
      const differences = error.details.map(({ message }) => message);
      if (insist && error.code === "refused" && differences.length) {
        const breaks = error.details.some(({ key }) => key !== "scores");
        const verdict = breaks ? "would break today's callers" : "is held back";
        report("error", `Version ${version} ${verdict}:`, differences, insist);
      } else if (error.code === "unauthorized") {
        report("error", token ? error.message : "Give the admin token first.", []);
        byId("admin-token").focus();
      } else {
        if (error.code === "refused") await onChange(version); // the page may be out of date
        report("error", error.message, differences);
      }
    } finally {
      controls.ariaBusy = "false";
    }
  }
}

export const clearOutcome = () => fill("outcome");

function report(kind, message, differences, ...buttons) {
  const list = element("ul", {}, ...items(differences));
  fill("outcome", element("p", { class: kind }, message), list, ...buttons);
}

function trial({ version, role, percent: share, agreement }) {
  const task = role === "canary" ? `answers ${share}% of requests` : "scores requests unseen";
  const text = `Version ${version} is a ${role}: it ${task}.`;
  if (!agreement?.rows) return text;
  return `${text} It agrees on ${percent(agreement.share)} of ${counted(agreement.rows, "row")}.`;
}
