// Describing a version, pruning its name's old ones, and importing one.

import { attempt, call, leave, onSubmit } from "./api.js";

function tagsIn(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => line.split(/=(.*)/)).map(([key, value = ""]) => [key.trim(), value.trim()]);
}

const describing = document.getElementById("describe");
if (describing) {
  onSubmit(describing, async () => {
    const { description, tags } = describing.elements;
    const removed = tagsIn(tags.defaultValue).map(([key]) => [key, null]);
    const changes = { description: description.value, tags: Object.fromEntries([...removed, ...tagsIn(tags.value)]) };
    await call("PATCH", `/v1/models/${describing.dataset.model}`, changes);
    await leave();
  });
}

const pruning = document.getElementById("prune");
if (pruning) {
  const { name } = pruning.dataset;
  onSubmit(pruning, async () => {
    const { deleted } = await call("POST", "/v1/models/prune", { name, dry_run: true });
    if (!deleted.length) throw new Error("Each version is among the newest three, has an alias or is in use.");
    if (!confirm(`Delete ${deleted.join(", ")} for good?`)) return;
    for (const ref of deleted) await call("DELETE", `/v1/models/${ref}`); // Only what was confirmed.
    await leave(`/ui/models?name=${name}`);
  });
}

const importing = document.getElementById("import");
if (importing) {
  const [field, button] = importing.children;
  button.addEventListener("click", () => field.click());
  field.addEventListener("change", () =>
    attempt(importing, async () => {
      const model = await call("POST", "/v1/models", field.files[0]).finally(() => (field.value = ""));
      await leave(`/ui/models/${model.id}`);
    }),
  );
}
