// Read a dataset's file again, with corrections.

import { call, leave, onSubmit, valuesIn } from "./api.js";

const form = document.getElementById("reading");
const path = `/v1/datasets/${form.dataset.dataset}`;
const header = form.elements.header.value;

onSubmit(form, async () => {
  // Another first row gives the columns other names, which earlier corrections do not fit.
  const isRenamed = form.elements.header.value !== header;
  const types = new Map(isRenamed ? [] : Object.entries(JSON.parse(form.dataset.types)));
  for (const field of form.querySelectorAll("[data-column]")) {
    if (!field.selectedOptions[0].defaultSelected) types.set(field.dataset.column, field.value);
  }
  const options = { ...valuesIn(document.getElementById("file")), types: Object.fromEntries(types) };
  const dataset = await call("POST", `${path}/reread`, options);
  if (document.getElementById("replace").checked) {
    await call("DELETE", path).catch((error) => alert(`Both datasets are kept. ${error.message}`));
  }
  await leave(`/ui/datasets/${dataset.id}`);
});
