// The column to predict, which each of a dataset's tabs starts from once it has been chosen on one.

/** The cookie goes only to this dataset's pages, and ends with the browser's session. */
export function rememberTarget(name) {
  const [path] = location.pathname.match(/.*\/ui\/datasets\/[^/]+/);
  document.cookie = `treefold_target=${encodeURIComponent(name)}; path=${path}; samesite=lax`;
}
