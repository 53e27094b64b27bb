// Predict the form's row whenever it changes, and show the reasons.

import { attempt, call, element, onSubmit, valueOf, worded } from "./api.js";

const MOST_CLASSES = 5;
const MOST_REASONS = 8;
const form = document.getElementById("row");
const shown = document.getElementById("answer");
const problem = document.getElementById("problem"); // Holds no button, so none is off while one is pressed.
const level = document.getElementById("level"); // Only where the model has intervals.
const targets = JSON.parse(form.dataset.targets);
const fields = new Map([...form.querySelectorAll("[data-name]")].map((label) => [label.dataset.name, label.lastElementChild]));

const percent = (share) => share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
const number = (value) =>
  value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
const titled = (title, hint) => element("div", "", element("h2", "", title), element("p", "hint", hint));

/** A table's line with a bar, whose start and length are shares of its cell. */
function barLine(label, figure, kind, start, length) {
  const meter = element("div", `meter ${kind}`);
  Object.assign(meter.style, { marginLeft: `${100 * start}%`, width: `${100 * length}%` });
  const name = Object.assign(element("th", "", element("span", "", label)), { scope: "row", title: label });
  return element("tr", "", name, element("td", "", meter), element("td", "number", figure));
}

function typed(name) {
  const field = fields.get(name);
  return field.value === "" ? "missing" : (field.selectedOptions?.[0].text ?? field.value);
}

/** `pulls` are pairs of a feature and its contribution. The smallest are added up in one line. */
function reasons(pulls, inShownUnit) {
  const sorted = pulls.filter(([, pull]) => pull).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = sorted.length > MOST_REASONS + 1 ? sorted.splice(MOST_REASONS) : [];
  const lines = sorted.map(([name, pull]) => [`${name} = ${typed(name)}`, pull]);
  if (rest.length) lines.push([`${rest.length} other columns`, rest.reduce((sum, [, pull]) => sum + pull, 0)]);
  for (const line of lines) line[1] = inShownUnit(line[1]);
  const widest = Math.max(...lines.map(([, pull]) => Math.abs(pull)));
  const decimals = Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(widest))));
  const write = (size) => size.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return element("table", "bars pulls", ...lines.map(([label, pull]) => {
    const length = Math.abs(pull) / widest / 2;
    const figure = (pull > 0 ? "+" : "−") + write(Math.abs(pull));
    return barLine(label, figure, pull > 0 ? "accent" : "c1", pull > 0 ? 0.5 : 0.5 - length, length);
  }));
}

/** Probabilities are keyed by a label's JSON text, in which 1.0 is not 1. */
function keyOf(label, shares) {
  return Object.keys(shares).find((key) => key === String(label) || (typeof label === "number" && Number(key) === label));
}

function targetCard(answer, target) {
  const own = (values) => (targets.length > 1 ? values[target] : values);
  const [prediction, base] = [own(answer.predictions[0]), own(answer.base_value)];
  const pulls = Object.entries(answer.contributions[0]).map(([name, pull]) => [name, own(pull)]);
  const figure = element("p", "figure", answer.probabilities ? String(prediction) : number(prediction));
  const card = element("section", "card stack", element("div", "", element("h2", "hint", `Predicted ${target}`), figure));
  if (!answer.probabilities) {
    if (answer.intervals) {
      const [low, high] = own(answer.intervals[0]).map(number);
      figure.after(element("p", "interval", `${percent(Number(level.value))} interval: ${low} to ${high}`));
    }
    const isLog = answer.scale === "log";
    const effect = isLog ? "raises or lowers that by a percentage" : "moves that up or down";
    const hint = `The average row gets ${number(isLog ? Math.exp(base) : base)}. Each value ${effect}.`;
    card.append(titled("Why", hint), reasons(pulls, (pull) => (isLog ? 100 * Math.expm1(pull) : pull)));
    return card;
  }
  const shares = own(answer.probabilities[0]);
  const key = keyOf(prediction, shares);
  const likeliest = Object.entries(shares).sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  const lines = likeliest.map(([label, share]) => barLine(label, percent(share), label === key ? "accent" : "plain", 0, share));
  const hint = {
    probability: `The chance of “${key}” starts at ${percent(base[key])}. Each value adds or takes away percentage points.`,
    log_odds: `The chance of “${key}” starts at ${percent(1 / (1 + Math.exp(-base[key])))}. Each value raises or lowers its log odds.`,
    logit: `Each value raises or lowers the score of “${key}”. The classes' scores together give their chances.`,
  }[answer.scale];
  card.append(
    element("table", "bars", ...lines),
    ...(answer.threshold === null ? [] : [element("p", "hint", `Decided by a threshold of ${percent(answer.threshold)}.`)]),
    titled("Why", hint),
    reasons(pulls.map(([name, pull]) => [name, pull[key]]), (pull) => (answer.scale === "probability" ? 100 * pull : pull)),
  );
  return card;
}

function pathCard({ steps }) {
  const items = steps.map((step) => element("li", "", step.text, element("span", "hint", ` (here ${typed(step.feature)})`)));
  const title = titled("Its way through the tree", "The tests that this row passed, from the root.");
  return element("section", "card stack", title, element("ol", "path", ...items));
}

let latest = 0;

async function predict() {
  const turn = ++latest;
  const row = Object.fromEntries([...fields].map(([name, field]) => [name, valueOf(field)]));
  const body = { rows: [row], interval: level ? Number(level.value) : undefined };
  const answer = await call("POST", `/v1/models/${form.dataset.model}/explain`, body).catch((error) => {
    if (turn === latest) shown.replaceChildren(); // An earlier row's answer must not pass for this one's.
    throw error;
  });
  if (turn !== latest) return;
  shown.replaceChildren(
    ...answer.warnings.map((warning) => element("p", "notice warning", ...worded(warning.message))),
    ...targets.map((target) => targetCard(answer, target)),
    ...(answer.paths?.[0].steps.length ? [pathCard(answer.paths[0])] : []),
  );
}

onSubmit(form, async () => {
  await predict();
  // On a phone the answer lies below the form.
  if (shown.offsetTop > form.offsetTop) shown.scrollIntoView();
});
form.addEventListener("change", ({ target }) => target.closest("[data-name], #level") && form.reportValidity() && attempt(problem, predict));
if (shown.querySelector(".waiting")) attempt(form, predict);
