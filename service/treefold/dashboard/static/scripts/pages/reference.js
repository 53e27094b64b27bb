// Start Swagger UI on the OpenAPI document, with real ids in its examples.

import { addressOf, call, leave, onSubmit, request } from "../api.js";

const holder = document.getElementById("reference");
const setUp = document.getElementById("set-up");

async function readDocument() {
  let text = await (await request("GET", "/openapi.json")).text();
  for (const [madeUp, real] of Object.entries(JSON.parse(holder.dataset.ids))) text = text.replaceAll(madeUp, real);
  return JSON.parse(text);
}

async function run(path, body) {
  let job = await call("POST", path, body);
  while (!job.finished_at) job = await call("GET", `/v1/jobs/${job.id}?wait=30`);
  if (job.state !== "succeeded") throw new Error(job.error?.detail ?? "The job was cancelled.");
}

/** Adds the iris table, runs the example of a search on it, and gives the table's id. */
async function trainIris() {
  const dataset_id = (await request("POST", "/ui/samples/docs")).url.split("/").pop();
  const { example } = (await readDocument()).paths["/v1/searches"].post.requestBody.content["application/json"];
  await run("/v1/searches", { ...example, dataset_id });
  return dataset_id;
}

if (setUp) {
  setUp.querySelector("button").disabled = false;
  onSubmit(setUp, async () => {
    await run(`/v1/models/${setUp.dataset.model}/batches`, { dataset_id: setUp.dataset.dataset || (await trainIris()) });
    await leave();
  });
}

document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
SwaggerUIBundle({
  spec: { ...(await readDocument()), servers: [{ url: addressOf("/").slice(0, -1) }] },
  domNode: holder,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: -1,
  validatorUrl: null,
});
