// Calls to the JSON API, which the session's cookie opens.

import { members, toJson } from "./json.js";
import { clearError, showError } from "./messages.js";

export { alertOf, element, worded } from "./messages.js";

// Behind a proxy, the service may lie under a prefix, which this file's own address shows.
const PREFIX = new URL("../..", import.meta.url).pathname.slice(0, -1);

/** The address of one of the service's paths. A whole URL stays as it is. */
export function addressOf(path) {
  return path.startsWith("/") ? location.origin + PREFIX + path : path;
}

export function curl(path, body, isKeyed, method = "POST") {
  const json = `{\n    ${members(body).join(",\n    ")}\n  }`;
  return [
    `curl ${method === "POST" ? "" : `-X ${method} `}${addressOf(path)}`,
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
    const { code, detail, field } = JSON.parse(text);
    return Object.assign(new Error(detail), { code, field });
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

/** Runs `work` with the buttons in `holder` off, and shows its error. */
export async function attempt(holder, work) {
  const buttons = [...holder.querySelectorAll("button:enabled")];
  const focused = document.activeElement;
  clearError(holder);
  for (const button of buttons) Object.assign(button, { disabled: true, ariaBusy: button === focused || null });
  let failure;
  try {
    await work();
  } catch (error) {
    failure = error;
  }
  for (const button of buttons) Object.assign(button, { disabled: false, ariaBusy: null });
  if (buttons.includes(focused)) focused.focus({ preventScroll: true });
  if (failure) showError(holder, failure);
}

/**
 * Leaves for `url`. It never resolves, so that buttons stay off until the page has gone.
 * `isForGood` takes this page out of the history, as when what it shows has been deleted.
 */
export function leave(url, { isForGood = false } = {}) {
  if (url) location[isForGood ? "replace" : "assign"](addressOf(url));
  else location.reload();
  return new Promise(() => {});
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}
