// Follow a job until it ends, and then show its result.
//
// It asks again and again. A stream would hold one of the six connections that a browser allows
// for all of a site's tabs together.

import { call, leave } from "../api.js";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [100, 1000];
const card = document.getElementById("progress");
const [figure, status, bar] = [".figure", "[role=status]", "progress"].map((each) => card.querySelector(each));

function timeLeft(seconds) {
  return `about ${seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`} left`;
}

function say(text) {
  if (status.textContent !== text) status.textContent = text; // A screen reader repeats each change.
}

function show({ state, progress }) {
  const label = state === "queued" ? "Queued" : "Running";
  Object.assign(document.querySelector(".state"), { className: `state ${state}`, textContent: label });
  if (progress.done) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
  figure.textContent = progress.done ? `${Math.floor(100 * bar.value)}%` : progress.compiling ? "Compiling" : label;
  const best = progress.best_score?.toLocaleString("en", { maximumSignificantDigits: 3 });
  const remarks = [
    progress.compiling ? "Compiling the algorithms for this machine, on first use only" : state === "queued" && "Waiting for a free worker",
    best && `Best ${card.dataset.metric} so far: ${best}`,
    progress.seconds_left && timeLeft(progress.seconds_left),
  ];
  say(remarks.filter(Boolean).join(" · "));
}

async function look() {
  try {
    const job = await call("GET", `/v1/jobs/${card.dataset.job}`);
    if (job.finished_at) await leave();
    show(job);
  } catch (error) {
    if (error.code === "job_not_found") await leave(); // The page itself then says so.
    say("Lost touch with Treefold. Trying again…");
  }
}

async function follow(pause) {
  if (!document.hidden) await look();
  setTimeout(follow, pause, Math.min(1.3 * pause, LONGEST_PAUSE_MS));
}

follow(FIRST_PAUSE_MS);
