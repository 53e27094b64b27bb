// Follow a job until it ends, and then show its result.

import { addressOf } from "./api.js";

const RETRY_MS = 3000;
const card = document.getElementById("progress");
const [figure, status, bar] = [".figure", "[role=status]", "progress"].map((each) => card.querySelector(each));

function timeLeft(seconds) {
  return `about ${seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`} left`;
}

function show({ state, progress }) {
  const label = state === "queued" ? "Queued" : "Running";
  Object.assign(document.querySelector(".state"), { className: `state ${state}`, textContent: label });
  if (progress.done) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
  figure.textContent = progress.done ? `${Math.floor(100 * bar.value)}%` : label;
  const best = progress.best_score?.toLocaleString("en", { maximumSignificantDigits: 3 });
  status.textContent = [
    state === "queued" && "Waiting for a free worker",
    best && `Best ${card.dataset.metric} so far: ${best}`,
    progress.seconds_left && timeLeft(progress.seconds_left),
  ].filter(Boolean).join(" · ");
}

const events = new EventSource(addressOf(`/v1/jobs/${card.dataset.job}/events`));
events.addEventListener("progress", (event) => show(JSON.parse(event.data)));
events.addEventListener("end", () => {
  events.close();
  location.reload();
});
events.addEventListener("error", () => {
  status.textContent = "Lost touch with Treefold. Trying again…";
  // A browser gives up on a stream that is refused. The page itself then says why.
  if (events.readyState === EventSource.CLOSED) setTimeout(() => location.reload(), RETRY_MS);
});
