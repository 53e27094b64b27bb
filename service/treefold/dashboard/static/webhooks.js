// Adding a webhook, whose secret only this one answer holds.

import { call, onSubmit } from "./api.js";

const form = document.getElementById("new-webhook");
if (form) {
  onSubmit(form, async () => {
    const given = new FormData(form);
    const made = await call("POST", "/v1/webhooks", { url: given.get("url"), events: given.getAll("events") });
    document.getElementById("secret").textContent = made.secret;
    document.getElementById("made").hidden = false;
    form.hidden = true;
  });
}
