// Take a new table for the model, show a call to it, and fetch its ONNX file so that a refusal can
// be read on the page.

import { attempt, curl, request } from "../api.js";
import { worded } from "../messages.js";
import { onChoice, sendTable } from "../sending.js";

for (const holder of document.querySelectorAll("[data-table]")) {
  const [list, chooser, button, status, bar] = [
    "select", "[type=file]", "button", "[role=status]", "progress",
  ].map((selector) => holder.querySelector(selector));
  button.addEventListener("click", () => chooser.click());
  onChoice(chooser, ([file]) =>
    attempt(list.form, async () => {
      const dataset = await sendTable(file, {}, status, bar).catch((error) => {
        throw new Error(error.code ? `${error.message} The Datasets page has the settings for reading a file.` : error.message);
      });
      for (const each of document.querySelectorAll("[data-table] select")) each.add(new Option(`${dataset.name} (just now)`, dataset.id), 1);
      list.value = dataset.id;
      list.dispatchEvent(new Event("input", { bubbles: true }));
      const rows = `${dataset.n_rows.toLocaleString("en")} ${dataset.n_rows === 1 ? "row" : "rows"}.`;
      status.replaceChildren(...worded([rows, ...dataset.warnings.map((each) => each.message)].join(" ")));
    }),
  );
}

const { ref, features, keyed } = document.getElementById("call").dataset;
const row = Object.fromEntries(JSON.parse(features).map((name) => [name, null]));
document.getElementById("curl").textContent = curl(`/v1/models/${ref}/predict`, { rows: [row] }, keyed !== undefined);

const link = document.getElementById("onnx");
link.addEventListener("click", (event) => {
  if (link.protocol === "blob:") return;
  event.preventDefault();
  attempt(link.closest("section"), async () => {
    link.href = URL.createObjectURL(await (await request("GET", link.href)).blob());
    link.click();
  });
});
