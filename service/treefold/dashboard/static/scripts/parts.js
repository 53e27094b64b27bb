// data-part: a slow part of the page, which the server renders once the rest stands.

import { alertOf, request } from "./api.js";
import { keepingFocus } from "./focus.js";

const parts = [...document.querySelectorAll("[data-part]")];

/** Gives the element to which the focus has moved, if any. */
async function load(part) {
  const url = part.dataset.part;
  part.ariaBusy = "true";
  const outcome = await request("GET", url).then((response) => response.text()).catch((error) => error);
  if (url !== part.dataset.part) return null; // A later choice has overtaken this one.
  part.ariaBusy = "false";
  if (outcome instanceof Error) {
    part.querySelector(":scope > :is(.waiting, .error)")?.remove();
    part.prepend(alertOf(outcome.message));
    return null;
  }
  return keepingFocus(part, () => {
    part.innerHTML = outcome.trim();
    part.dispatchEvent(new Event("loaded", { bubbles: true }));
  });
}

const stateNow = () => ({ ...history.state, parts: parts.map((part) => part.dataset.part) });

/** A step is one that Back undoes, as it would had the link loaded a page. */
export function requery(part, query, { isStep = false } = {}) {
  if (isStep) history.replaceState(stateNow(), "");
  part.dataset.part = part.dataset.part.split("?")[0] + query;
  history[isStep ? "pushState" : "replaceState"](stateNow(), "", query);
  return load(part);
}

addEventListener("popstate", ({ state }) => {
  state?.parts?.forEach((url, place) => {
    if (url === parts[place].dataset.part) return;
    parts[place].dataset.part = url;
    load(parts[place]);
  });
});

for (const part of parts) {
  load(part);
  part.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href^='?']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const [startsAnew, isByKeyboard] = [!link.closest("#leaderboard"), link.matches(":focus-visible")];
    const focused = await requery(part, link.getAttribute("href"), { isStep: true });
    if (startsAnew && part.getBoundingClientRect().top < 0) part.scrollIntoView();
    if (isByKeyboard) focused?.scrollIntoView({ block: "nearest" });
  });
  part.addEventListener("submit", (event) => event.preventDefault());
}
