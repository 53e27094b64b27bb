// Adding a webhook, whose secret only this one answer holds.

import { driveForm, send } from "../form.js";

const form = document.getElementById("new-webhook");
if (form) {
  const { forget } = driveForm(form, {
    async submit(request) {
      document.getElementById("secret").textContent = (await send(request)).secret;
      document.getElementById("made").hidden = false;
      form.hidden = true;
      document.getElementById("secret").focus();
      forget();
    },
  });
}
