// Numbers and tests as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const rounded = formatter({ maximumSignificantDigits: 4 });
const tenths = formatter({ style: "percent", maximumFractionDigits: 1 });
const MOST_NAMED = 12;

/** An estimate, to about four significant digits. */
export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? whole(value) : rounded(value);
}

/** A share, never rounded to a certainty that it is not. */
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share >= 0.9995 && share < 1 ? ">99.9%" : tenths(share);
}

export function counted(count, one, many = `${one}s`) {
  return `${whole(count)} ${Math.round(count) === 1 ? one : many}`;
}

export const shown = (value) => (value === null ? "missing" : String(value) || '""');

/** A list of categories. One that could be taken for the list's punctuation is quoted. */
export function listed(categories) {
  const named = categories.slice(0, MOST_NAMED).map(shown);
  const text = named.map((name) => (name.includes(",") ? JSON.stringify(name) : name)).join(", ");
  const rest = categories.length - named.length;
  return rest ? `${text} and ${rest} more` : text;
}

/** What a branch asks of a value. A threshold is in full, since rounding could make it false. */
export function requirement({ op, threshold, categories }) {
  if (op === "in") return listed(categories);
  return { "<=": `≤ ${threshold}`, ">": `> ${threshold}` }[op] ?? op;
}
