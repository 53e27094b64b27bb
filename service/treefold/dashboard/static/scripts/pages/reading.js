// Read a dataset's file again, with corrections.

import { call, leave } from "../api.js";
import { driveForm, send } from "../form.js";
import { valueAt } from "../json.js";

const form = document.getElementById("reading");
const [names, given] = [form.dataset.names, form.dataset.body].map((text) => JSON.parse(text));

/** Names and types are held by the column's place, since its name may change. */
function corrections(request) {
  return (request.corrections ??= {
    names: names.map((name) => (given.column_names ? name : "")),
    types: names.map((name) => valueAt(given, ["types", name]) ?? ""),
  });
}

const byPlace = (kind, tidy = String) => ({
  get: (request, control) => corrections(request)[kind][control.dataset.place],
  set: (request, value = "", control) => (corrections(request)[kind][control.dataset.place] = tidy(value)),
});

/** A list is typed as one line of CSV. */
const quoted = (mark) => (/^$|[,"]/.test(mark) ? `"${mark.replaceAll('"', '""')}"` : mark);
const marks = { get: ({ body }, { name }) => (Array.isArray(body[name]) ? body[name].map(quoted).join(", ") : body[name]) };

driveForm(form, {
  fields: {
    column_names: byPlace("names", (name) => name.normalize().replace(/\s+/g, " ").trim()),
    types: byPlace("types"),
    missing: marks,
    extra_missing: marks,
    replace: {
      get: (request, box) => request.replaces ?? box.defaultChecked,
      set: (request, value) => (request.replaces = value),
    },
  },
  settle(request) {
    const { names: renamed, types } = corrections(request);
    const typed = types.map((type, place) => [renamed[place] || names[place], type]).filter(([, type]) => type);
    request.body.types = Object.fromEntries(typed);
    request.body.column_names = renamed.some(Boolean) ? renamed : null;
  },
  async submit(request) {
    const dataset = await send(request);
    const { checked: replaces } = form.elements.replace;
    if (replaces) {
      await call("DELETE", `/v1/datasets/${form.dataset.dataset}`).catch((error) => alert(`Both datasets are kept. ${error.message}`));
    }
    await leave(`/ui/datasets/${dataset.id}`, { isForGood: replaces });
  },
});

// The corrections are kept with this entry of the history, so finding a column must not make another.
document.getElementById("finder")?.addEventListener("submit", (event) => {
  event.preventDefault();
  history.replaceState(history.state, "", `?${new URLSearchParams(new FormData(event.target))}`);
  leave();
});
