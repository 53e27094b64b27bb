// Start Swagger UI on the OpenAPI document, with real ids in its examples.

import { call, leave, onSubmit, request } from "./api.js";

const holder = document.getElementById("reference");
let text = await (await request("GET", "/openapi.json")).text();
for (const [madeUp, real] of Object.entries(JSON.parse(holder.dataset.ids))) text = text.replaceAll(madeUp, real);
const spec = JSON.parse(text);

document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
SwaggerUIBundle({ spec, domNode: holder, tryItOutEnabled: true, defaultModelsExpandDepth: -1, validatorUrl: null });

async function run(path, body) {
  let job = await call("POST", path, body);
  while (!job.finished_at) job = await call("GET", `/v1/jobs/${job.id}?wait=30`);
  if (job.state !== "succeeded") throw new Error(job.error?.detail ?? "The job was cancelled.");
}

async function addIris() {
  return (await request("POST", "/ui/samples/iris")).url.split("/").pop();
}

const setUp = document.getElementById("set-up");
if (setUp) {
  onSubmit(setUp, async () => {
    let dataset_id = setUp.dataset.dataset;
    if (!dataset_id) {
      dataset_id = await addIris();
      await run("/v1/searches", { ...spec.paths["/v1/searches"].post.requestBody.content["application/json"].example, dataset_id });
    }
    await run("/v1/models/iris/batches", { dataset_id });
    await leave();
  });
}
