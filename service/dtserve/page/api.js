// Calls to the service. The API token lives in this module only, until the tab closes or reloads.

import { byId, fill } from "./dom.js";

let apiToken = "";
let asking = null;

/** The service's `error` object: a `message`, a `code` and `details`. */
export class Refusal extends Error {
  constructor({ message, code, details = [] }) {
    super(message);
    Object.assign(this, { code, details });
  }
}

export const modelPath = (name, rest = "") => `models/${encodeURIComponent(name)}${rest}`;

/** Call a route, and ask for the API token for as long as the service wants it. */
export async function call(method, path, body) {
  for (;;) {
    try {
      return await callWith(apiToken, method, path, body);
    } catch (error) {
      if (error.code !== "unauthorized") throw error;
      await (asking ??= askForToken(apiToken ? error.message : ""));
    }
  }
}

export async function callWith(token, method, path, body) {
  // A header holds bytes, and the service compares them with the token's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  const headers = token ? { Authorization: `Bearer ${bytes}` } : {};
  const request = { method, headers, body: JSON.stringify(body), cache: "no-store" };
  let response, content;
  try {
    response = await fetch(path, request);
    content = JSON.parse(await response.text(), keepLongIntegers);
  } catch {
    // A proxy may have answered in the service's place.
  }
  if (response?.ok && content) return content;
  throw new Refusal(content?.error ?? { message: "The service does not answer." });
}

/** A category such as a 19-digit code would be rounded. The service takes it as text too. */
function keepLongIntegers(_key, value, { source = "" } = {}) {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(source) ? source : value;
}

async function askForToken(complaint) {
  const [dialog, input] = [byId("unlock"), byId("api-token")];
  fill("unlock-error", complaint);
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  apiToken = input.value.trim();
  input.value = "";
  asking = null;
}
