// Calls to the JSON API, which the session's cookie opens, and how their errors are shown.

// Behind a proxy, the service may lie under a prefix, which this file's own address shows.
const PREFIX = new URL("..", import.meta.url).pathname.slice(0, -1);

/** The address of one of the service's paths. A whole URL stays as it is. */
export function addressOf(path) {
  return path.startsWith("/") ? location.origin + PREFIX + path : path;
}

/** JSON that is sent as it was typed. Parsing would turn the share 1.0 into the count 1. */
export class Verbatim {
  constructor(text) {
    this.text = text;
  }
}

export function toJson(value) {
  if (value instanceof Verbatim) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${members(value).join(", ")}}`;
}

function members(object) {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${JSON.stringify(name)}: ${toJson(value)}`);
}

export function curl(path, body, isKeyed) {
  const json = `{\n    ${members(body).join(",\n    ")}\n  }`;
  return [
    `curl ${addressOf(path)}`,
    ...(isKeyed ? ['-H "Authorization: Bearer $KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d '${json.replaceAll("'", "'\\''")}'`,
  ].join(" \\\n  ");
}

export const UNREACHABLE = "Treefold does not answer. Check that it is running, and try again.";

export function problemIn(status, text) {
  if (status === 401) {
    const next = location.pathname.slice(PREFIX.length) + location.search;
    leave(`/ui/sign-in?${new URLSearchParams({ next })}`);
  }
  try {
    const { code, detail } = JSON.parse(text);
    return Object.assign(new Error(detail), { code });
  } catch {
    return new Error(`The request failed with status ${status}.`); // A proxy's answer.
  }
}

/** Gives the response, or throws an error that holds the service's message. */
export async function request(method, path, body) {
  const sent = body instanceof Blob ? { body } : body && { body: toJson(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(addressOf(path), { method, ...sent }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw problemIn(response.status, await response.text());
  return response;
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** Children that are strings become text, never markup. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** The API's messages put the names of options between backticks. */
export function worded(message) {
  return message.split(/`([^`]+)`/).map((piece, place) => (place % 2 ? element("code", "", piece) : piece));
}

export function alertOf(message, className = "") {
  return Object.assign(element("p", `notice error ${className}`, ...worded(message)), { role: "alert" });
}

/** Runs `work` with the buttons in `holder` off. An error shows in its alert, or else at the foot. */
export async function attempt(holder, work) {
  const alert = holder.querySelector("[role=alert]");
  const buttons = [...holder.querySelectorAll("button:enabled")];
  const focused = document.activeElement;
  document.querySelector(".toast")?.remove();
  if (alert) alert.hidden = true;
  for (const button of buttons) Object.assign(button, { disabled: true, ariaBusy: button === focused || null });
  try {
    await work();
  } catch (error) {
    if (alert) Object.assign(alert, { hidden: false }).replaceChildren(...worded(error.message));
    else document.body.append(alertOf(error.message, "toast"));
  }
  for (const button of buttons) Object.assign(button, { disabled: false, ariaBusy: null });
  if (buttons.includes(focused)) focused.focus();
}

/** Leaves for `url`. It never resolves, so that buttons stay off until the page has gone. */
export function leave(url) {
  if (url) location.assign(addressOf(url));
  else location.reload();
  return new Promise(() => {});
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}

/** A field's value as the API takes it. An empty one is null. */
export function valueOf(field) {
  if (field.value === "") return null;
  if ("json" in field.dataset) return new Verbatim(field.value);
  if ("list" in field.dataset) return [field.value];
  return field.type === "number" ? field.valueAsNumber : field.value;
}

export function valuesIn(holder) {
  const fields = [...holder.querySelectorAll("[name]")];
  return Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
}
