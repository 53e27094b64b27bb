// What any page can ask for with a data attribute.

import { leave, request } from "./api.js";
import { keepingFocus } from "./focus.js";
import { driveForm, send } from "./form.js";
import { requery } from "./parts.js";

const REFRESH_MS = 2000;

// data-submit: a field that takes effect as soon as it changes.
document.addEventListener("change", ({ target: field }) => {
  if (!("submit" in field.dataset) || !field.reportValidity()) return;
  const part = field.closest("[data-part]");
  if (!part) return field.form.requestSubmit();
  const query = new URLSearchParams(location.search);
  query.set(field.name, field.value);
  query.delete(field.dataset.resets);
  requery(part, `?${query}`);
});

// data-slider: a range that picks, for each figure beside it, one of that figure's data-steps.
document.addEventListener("input", ({ target: range }) => {
  const figures = range.closest("[data-slider]")?.querySelectorAll("[data-steps]") ?? [];
  for (const figure of figures) figure.textContent = JSON.parse(figure.dataset.steps)[range.value];
  if (figures.length) range.ariaValueText = figures[0].textContent;
});

// data-call: a form that is one call to the API, unless it is data-scripted: its page's own script
// drives that. data-then is where to go next; by default, here.
for (const form of document.querySelectorAll("form[data-call]:not([data-scripted])")) {
  driveForm(form, {
    async submit(asked) {
      if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
      const answer = await send(asked).catch((error) => {
        if (error.code !== "other_target" || !confirm(`${error.message}\n\nForce it?`)) throw error;
        return send({ ...asked, body: { ...asked.body, force: true } });
      });
      // A job's warnings are on its page. Those of an alias's move are told only here.
      if (answer?.aliases && answer.warnings?.length) alert(answer.warnings.map((each) => each.message).join("\n\n"));
      await leave(form.dataset.then === "job" ? `/ui/jobs/${answer.id}` : form.dataset.then);
    },
  });
}

// data-filter: a search field that hides the children of an element by their data-name.
for (const field of document.querySelectorAll("[data-filter]")) {
  field.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  field.addEventListener("input", () => {
    let room = Number(field.dataset.most);
    for (const each of document.getElementById(field.dataset.filter).children) {
      const isFound = each.dataset.name.toLowerCase().includes(field.value.toLowerCase()) && room-- > 0;
      each.hidden = !isFound && !each.querySelector("input:checked");
    }
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // Over plain HTTP, selecting is all that a page may do.
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// Names wrap. What cannot, a table's cell or a list's option, shows its whole text as a tooltip.
document.addEventListener("pointerover", ({ target }) => {
  if (target.matches("select:not([multiple])")) target.title = target.selectedOptions[0]?.text ?? "";
  else if (target.matches("option")) target.title = target.text;
  else if (target.matches("td") && target.scrollWidth > target.clientWidth) target.title = target.textContent;
});

// data-live: a list that holds unfinished jobs.
async function refresh() {
  const list = document.querySelector("[data-live]");
  if (!list) return;
  const response = document.hidden ? null : await request("GET", location.href).catch(() => null);
  if (response) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    keepingFocus(document, () => list.replaceWith(page.getElementById(list.id) ?? ""));
  }
  setTimeout(refresh, REFRESH_MS);
}
setTimeout(refresh, REFRESH_MS);

// A page that comes back from the browser's memory would still have its buttons off.
addEventListener("pageshow", (event) => event.persisted && location.reload());
