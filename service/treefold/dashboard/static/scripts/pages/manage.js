// Describing a version, pruning its name's old ones, and importing one.

import { attempt, call, leave, onSubmit } from "../api.js";
import { driveForm, send } from "../form.js";
import { onChoice } from "../sending.js";

function tagsIn(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => line.split(/=(.*)/)).map(([key, value = ""]) => [key.trim(), value.trim()]);
}

const describing = document.getElementById("describe");
if (describing) {
  const { forget } = driveForm(describing, {
    // What a PATCH leaves out stays as it is, so emptied text is sent, and a removed tag is null.
    fields: {
      description: { set: ({ body }, text = "") => (body.description = text) },
      tags: {
        get: ({ body }) => Object.entries(body.tags).filter(([, value]) => value !== null).map((tag) => tag.join("=")).join("\n"),
        set({ body }, text = "", control) {
          const removed = tagsIn(control.defaultValue).map(([key]) => [key, null]);
          body.tags = Object.fromEntries([...removed, ...tagsIn(text)]);
        },
      },
    },
    async submit(request) {
      await send(request);
      forget();
      await leave();
    },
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
  onChoice(field, ([file]) =>
    attempt(importing, async () => {
      const model = await call("POST", "/v1/models", file);
      await leave(`/ui/models/${model.id}`);
    }),
  );
}
