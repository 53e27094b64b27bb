// Choosing the target redraws the histograms in place, so that the list keeps the keyboard's focus.

import { requery } from "../parts.js";
import { rememberTarget } from "../target.js";

const list = document.getElementById("target");
const histograms = document.querySelector("[data-part]");
const train = document.getElementById("train"); // Only for those who may.

/** The histograms' address says which target the page is about. */
function follow() {
  const target = new URL(histograms.dataset.part, location).searchParams.get("target");
  list.value = target;
  if (train) train.search = new URLSearchParams({ target });
  rememberTarget(target);
}

if (list) {
  follow();
  addEventListener("popstate", follow);
  list.addEventListener("change", () => {
    const query = new URLSearchParams(location.search);
    query.set("target", list.value);
    query.delete("offset");
    requery(histograms, `?${query}`);
    follow();
  });
}
