// Keep the keyboard's place when the control that had it is drawn anew.

const REMEMBERED = "treefold-focus";

/** The last page has no "Next", and a box of a tree is gone once entered, so others stand in. */
function refocus(id, holder) {
  const pager = ["next", "previous"].includes(id) ? holder.querySelector(".pager a") : null;
  const heir = document.getElementById(id) ?? pager ?? holder.querySelector("[data-focus]");
  heir?.focus({ preventScroll: true });
  return heir;
}

/** Runs `change`, which redraws `holder`. Gives the element to which the focus has moved, if any. */
export function keepingFocus(holder, change) {
  const focused = document.activeElement;
  change();
  return focused.isConnected ? null : refocus(focused.id, holder);
}

// The same for a control that loads its own page again, as a list's pager does.
addEventListener("pagehide", () => {
  const { id } = document.querySelector("main [id]:focus-visible") ?? {};
  sessionStorage.setItem(REMEMBERED, JSON.stringify({ path: location.pathname, id }));
});
// Until this event the page is hidden, and so cannot take the focus.
addEventListener("DOMContentLoaded", () => {
  const left = JSON.parse(sessionStorage.getItem(REMEMBERED));
  if (left?.id && left.path === location.pathname) refocus(left.id, document)?.scrollIntoView({ block: "nearest" });
});
