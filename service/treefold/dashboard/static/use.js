// Show a call to the model, and fetch its ONNX file so that a refusal can be read on the page.

import { attempt, curl, request } from "./api.js";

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
