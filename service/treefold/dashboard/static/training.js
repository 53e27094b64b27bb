// Turn the form into a request, show it as a curl call, and send it.

import { Verbatim, call, curl, leave, onSubmit } from "./api.js";

const form = document.getElementById("training");
const all = (selector) => [...form.querySelectorAll(selector)];
const ticked = (name) => all(`[name=${name}]:checked:enabled`).map((box) => box.value);
const text = (name) => form.elements[name].value || undefined;
const number = (name) => text(name) && Number(text(name));
const oneOrAll = (values) => (values.length === 1 ? values[0] : values);
const unlessEmpty = (object) => (Object.values(object).some((each) => each !== undefined) ? object : undefined);
const isSearch = () => text("kind") === "searches";

function targets() {
  const more = [...form.elements.more_targets.selectedOptions].map((option) => option.value);
  return [...new Set([text("target"), ...more])];
}

function parseValue(typed) {
  if (typed.toLowerCase() === "none") return null;
  const json = typed.replace(/^\./, "0.");
  try {
    JSON.parse(json);
    return new Verbatim(json);
  } catch {
    return typed.replace(/^'(.*)'$/, "$1");
  }
}

/** One value fixes a parameter. A list or a range makes it part of the grid. */
function parameters() {
  const [params, grid] = [{}, {}];
  for (const field of all("label:not([hidden]) > [data-parameter]")) {
    const [name, typed] = [field.dataset.parameter, field.value.trim()];
    const range = typed.match(/^(\d+)\s*\.\.\s*(\d+)$/);
    const pieces = typed.startsWith("{") ? [typed] : typed.split(/[\s,]+/).filter(Boolean);
    if (range && isSearch()) grid[name] = { start: Number(range[1]), stop: Number(range[2]) + 1 };
    else if (pieces.length > 1 && isSearch()) grid[name] = pieces.map(parseValue);
    else if (typed) params[name] = parseValue(typed);
  }
  return { params: unlessEmpty(params), grid: unlessEmpty(grid) };
}

function holdout() {
  const field = form.elements.holdout;
  if (field.value === field.defaultValue) return undefined;
  return number("holdout") ? { fraction: number("holdout") / 100 } : null;
}

function body() {
  return {
    dataset_id: form.dataset.dataset,
    target: oneOrAll(targets()),
    exclude: unlessEmpty(ticked("exclude")),
    algorithm: oneOrAll(ticked("algorithm")),
    ...parameters(),
    task: text("task"),
    scoring: text("scoring"),
    cv: unlessEmpty({ kind: text("fold_kind"), folds: number("folds"), column: text("fold_column") }),
    holdout: holdout(),
    weight: text("weight"),
    tune_threshold: text("tune_threshold") && true,
    threshold: number("threshold"),
    costs: text("miss_cost") && { false_negative: number("miss_cost"), false_positive: 1 },
    seed: number("seed"),
    model_name: text("model_name"),
  };
}

/** "Automatic" is a search of its own, so it stands alone and gives way in a training. */
function settleAutomatic(changed) {
  const [automatic, ...others] = all("[name=algorithm]");
  if (changed === automatic && automatic.checked) for (const box of others) box.checked = false;
  else if (others.some((box) => box.checked)) automatic.checked = false;
  else if (!isSearch()) [automatic.checked, others[0].checked] = [false, true];
}

function update(event) {
  settleAutomatic(event?.target);
  const [predicted, boxes, first] = [targets(), all("[name=algorithm]"), ticked("algorithm")[0]];
  for (const box of all("[name=exclude]")) box.disabled = predicted.includes(box.value);
  for (const box of boxes) {
    if (!isSearch()) box.checked = box.value === first;
    box.type = isSearch() ? "checkbox" : "radio";
  }
  boxes[1].setCustomValidity(first ? "" : "Choose an algorithm.");
  const algorithms = ticked("algorithm");
  for (const label of all("[data-algorithms]")) {
    label.hidden = !label.dataset.algorithms.split(" ").some((name) => algorithms.includes(name));
  }
  for (const hint of all("[data-searching]")) hint.hidden = !isSearch();
  document.getElementById("start").textContent = isSearch() ? "Start the search" : "Start training";
  document.getElementById("curl").textContent = curl(`/v1/${text("kind")}`, body(), "keyed" in form.dataset);
}

if (form) {
  update();
  form.addEventListener("input", update);
  // A browser cannot point at a faulty field in a closed section.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  onSubmit(form, async () => {
    const job = await call("POST", `/v1/${text("kind")}`, body());
    await leave(`/ui/jobs/${job.id}`);
  });
}
