// Predict the form's row whenever it changes, and show the reasons.

import { request as fetchAnswer } from "../api.js";
import { readControls } from "../controls.js";
import { driveForm } from "../form.js";
import { parseJson, toJson } from "../json.js";
import { element, showError, worded } from "../messages.js";
import { decimalsFor, numberWriter, percentWriter } from "../rounding.js";

const MOST_CLASSES = 5;
const MOST_REASONS = 8;
const PAUSE_MS = 350; // In typing, after which the row is predicted.
const form = document.getElementById("row");
const shown = document.getElementById("answer");
const source = document.getElementById("source"); // Only where the row comes from the dataset.
const targets = JSON.parse(form.dataset.targets);
const fields = new Map([...form.querySelectorAll("[data-key]")].map((control) => [control.dataset.key, control]));
const firstRow = toJson(Object.fromEntries([...fields].map(([name, control]) => [name, readControls([control])])));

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
  const widest = Math.max(0, ...lines.map(([, pull]) => Math.abs(pull)));
  const decimals = Math.min(20, decimalsFor(widest, 3));
  const write = (size) => size.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  return element("table", "bars pulls", ...lines.map(([label, pull]) => {
    const length = Math.abs(pull) / widest / 2;
    const figure = (pull > 0 ? "+" : "−") + write(Math.abs(pull));
    return barLine(label, figure, pull > 0 ? "accent" : "c1", pull > 0 ? 0.5 : 0.5 - length, length);
  }));
}

/** Probabilities are keyed by a label as Python writes it: `True`, or `1e+16` where JSON has `1e16`. */
function keyOf(label, shares) {
  if (typeof label === "boolean") return label ? "True" : "False";
  return Object.hasOwn(shares, label) ? String(label) : Object.keys(shares).find((key) => Number(key) === Number(label));
}

function numberParts({ prediction, base, pulls, interval }, { scale }, { low, high }, level) {
  const isLog = scale === "log";
  const [value, average] = [Number(prediction), isLog ? Math.exp(base) : base];
  const number = numberWriter([value, average, ...(interval ?? [])], high - low);
  const effect = isLog ? "raises or lowers that by a percentage" : "moves that up or down";
  return {
    figure: number(value),
    note: interval && element("p", "interval", `${percentWriter([])(level)} interval: ${interval.map(number).join(" to ")}`),
    rest: [
      titled("Why", `The average row gets ${number(average)}. Each value ${effect}.`),
      reasons(pulls, (pull) => (isLog ? 100 * Math.expm1(pull) : pull)),
    ],
  };
}

function classParts({ prediction, base, pulls, shares }, { scale, threshold }) {
  const key = keyOf(prediction, shares);
  const nameOf = (label) => (typeof prediction === "boolean" ? label.toLowerCase() : label); // As the dataset's rows show it.
  const likeliest = Object.entries(shares).sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  const percent = percentWriter([likeliest[0][1], likeliest[1][1], ...(threshold === null ? [] : [threshold])]);
  const lines = likeliest.map(([label, share]) => barLine(nameOf(label), percent(share), label === key ? "accent" : "plain", 0, share));
  const [name, positive] = [nameOf(key), form.dataset.positive];
  const hint = {
    probability: `The chance of “${name}” starts at ${percent(base[key])}. Each value adds or takes away percentage points.`,
    log_odds: `The chance of “${name}” starts at ${percent(1 / (1 + Math.exp(-base[key])))}. Each value raises or lowers its log odds.`,
    logit: `Each value raises or lowers the score of “${name}”. The classes' scores together give their chances.`,
  }[scale];
  const rule = () =>
    `The chance of “${nameOf(positive)}” is ${percent(shares[positive])}, which ${key === positive ? "reaches" : "is below"} ` +
    `this model's threshold of ${percent(threshold)}.`;
  return {
    figure: name,
    note: threshold !== null && threshold !== 0.5 && element("p", "threshold", rule()),
    rest: [
      element("table", "bars", ...lines),
      titled("Why", hint),
      reasons(pulls.map(([feature, pull]) => [feature, pull[key]]), (pull) => (scale === "probability" ? 100 * pull : pull)),
    ],
  };
}

function targetCard(answer, target, level) {
  const own = (values) => (targets.length > 1 ? values?.[target.name] : values);
  const found = {
    prediction: own(answer.predictions[0]),
    base: own(answer.base_value),
    pulls: Object.entries(answer.contributions[0]).map(([name, pull]) => [name, own(pull)]),
    shares: own(answer.probabilities?.[0]),
    interval: own(answer.intervals?.[0]),
  };
  const { figure, note, rest } = (found.shares ? classParts : numberParts)(found, answer, target, level);
  const head = element("div", "", element("h2", "hint", `Predicted ${target.name}`), element("p", "figure", figure), note || "");
  return element("section", "card stack", head, ...rest);
}

function pathCard({ steps }) {
  const items = steps.map((step) => element("li", "", step.text, element("span", "hint", ` (here ${typed(step.feature)})`)));
  const title = titled("Its way through the tree", "The tests that this row passed, from the root.");
  return element("section", "card stack", title, element("ol", "path", ...items));
}

let latest = 0; // Each edit and each call takes a turn, and only the latest may answer.
let pause;

function showAnswer(...parts) {
  shown.replaceChildren(...parts);
  shown.ariaBusy = "false";
}

const showNoAnswer = () => showAnswer(element("p", "card empty", "The prediction and its reasons appear here."));

async function predict({ method, path, body }) {
  clearTimeout(pause);
  const turn = ++latest;
  const text = await fetchAnswer(method, path, body).then((response) => response.text()).catch((error) => error);
  if (turn !== latest) return;
  if (text instanceof Error) {
    showNoAnswer();
    throw Object.assign(text, { message: text.message.replace(/^Row 0, column/, "Column") });
  }
  const answer = { ...JSON.parse(text), predictions: parseJson(text).predictions }; // A label keeps all its digits.
  showAnswer(
    ...answer.warnings.map((warning) => element("p", "notice warning", ...worded(warning.message))),
    ...targets.map((target) => targetCard(answer, target, body.interval)),
    ...(answer.paths?.[0].steps.length ? [pathCard(answer.paths[0])] : []),
  );
}

/** An earlier row's answer must not pass for this one's, so it fades at once. */
function show(request) {
  const isFirstRow = toJson(request.body.rows[0]) === firstRow;
  const isLoading = latest++ === 0;
  if (source) source.hidden = !isFirstRow;
  if (isLoading && isFirstRow && !source) return;
  shown.ariaBusy = "true";
  clearTimeout(pause);
  pause = setTimeout(() => {
    if (!driven.isValid()) return showNoAnswer();
    predict(request).catch((error) => showError(form, error, { isQuiet: true }));
  }, isLoading ? 0 : PAUSE_MS);
}

const driven = driveForm(form, {
  body: { rows: [{}] },
  show,
  async submit(request) {
    await predict(request);
    // On a phone the answer lies below the form.
    if (shown.offsetTop > form.offsetTop) shown.scrollIntoView();
  },
});
