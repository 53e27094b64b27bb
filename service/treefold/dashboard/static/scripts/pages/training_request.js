// How the training form's controls map to a request, where they are not simply one field each.

import { isObject, setValueAt, valueAt } from "../json.js";
import { countValues, parseAxis, writeAxis } from "./parameters.js";

const SEARCH_ONLY = ["max_candidates", "select", "nested"];
const RANDOM_SPLITS = ["stratified", "kfold"];
const THRESHOLDS = ["tune_threshold", "threshold", "costs"];
const USUAL_HOLDOUT = 0.2;

const oneOrAll = (values) => (values.length === 1 ? values[0] : values);
const unlessEmpty = (values) => (values.length ? values : undefined);
const gridsOf = (body) => [body.grid ?? []].flat();

export const isSearch = ({ path }) => path === "/v1/searches";
export const targetsOf = ({ body }) => [body.target].flat();

/** Those that the service will use, whether the request names them, its grids do, or neither. */
export function algorithmsOf(request) {
  const { body } = request;
  const isPlain = isSearch(request) && !body.grid && !body.params_from_job && !Object.keys(body.params ?? {}).length;
  const named = [body.algorithm ?? (isPlain ? "auto" : "random_forest")].flat();
  return body.grid ? [...new Set(gridsOf(body).flatMap((grid) => grid.algorithm ?? named))] : named;
}

function setAlgorithms({ body }, algorithms) {
  body.algorithm = oneOrAll(algorithms);
  for (const grid of gridsOf(body)) delete grid.algorithm;
}

/** A parameter's values, from the grid or else from those that are fixed. */
export function axisOf({ body }, name) {
  const fixed = valueAt(body, ["params", name]);
  return valueAt(body, ["grid", name]) ?? (fixed === undefined ? [] : [fixed]);
}

/** One value fixes a parameter. Several make it part of the grid. */
function setParameter(request, name, typed) {
  const { body } = request;
  body.algorithm ??= oneOrAll(algorithmsOf(request)); // Its default depends on the parameters.
  const hasGrids = Array.isArray(body.grid);
  setValueAt(body, ["params", name], undefined);
  if (valueAt(body, ["grid", name])) setValueAt(body, ["grid", name], undefined);
  const axis = parseAxis(typed);
  if (hasGrids && typed && (countValues(axis) > 1 || body.grid.some((grid) => name in grid))) {
    throw new Error("The earlier job's grids decide this. Remove them under “Also sent” first.");
  }
  if (!isObject(axis) && axis.length <= 1) return setValueAt(body, ["params", name], axis[0]);
  if (!isSearch(request)) throw new Error("Training once takes one value. A search compares several.");
  if (body.algorithm === "auto") throw new Error("“Automatic” takes one value. Choose an algorithm to compare several.");
  setValueAt(body, ["grid", name], axis);
}

/** A request that lists its `features` leaves out every other column. */
function leftOutOf(columns, request) {
  const { features, exclude } = request.body;
  const [kept, excluded, targets] = [features ?? columns, exclude, targetsOf(request)].map((names) => new Set(names));
  return columns.filter((name) => !targets.has(name) && (excluded.has(name) || !kept.has(name)));
}

/** `columns` are the names of all the dataset's columns. */
export const fieldsFor = (columns) => ({
  kind: {
    get: ({ path }) => path,
    set: (request, path) => (request.path = path),
  },
  target: {
    get: (request) => targetsOf(request)[0],
    set: (request, first) => (request.body.target = oneOrAll([...new Set([first, ...targetsOf(request).slice(1)])])),
  },
  more_targets: {
    get: (request) => targetsOf(request).slice(1),
    set: (request, more) => (request.body.target = oneOrAll([...new Set([targetsOf(request)[0], ...more])])),
  },
  features: {
    get: ({ body }) => Boolean(body.features),
    set(request, isListed) {
      const leftOut = leftOutOf(columns, request);
      const unused = new Set([...leftOut, ...targetsOf(request), request.body.weight]);
      request.body.features = isListed ? columns.filter((name) => !unused.has(name)) : undefined;
      request.body.exclude = isListed ? undefined : unlessEmpty(leftOut);
    },
  },
  exclude: {
    get: (request) => leftOutOf(columns, request),
    set({ body }, ticked, { value: name, checked }) {
      const others = (names) => (names ?? []).filter((each) => each !== name);
      if (body.features) body.features = [...others(body.features), ...(checked ? [] : [name])];
      setValueAt(body, ["exclude"], unlessEmpty(body.features ? others(body.exclude) : ticked));
    },
  },
  algorithm: {
    get: algorithmsOf,
    set(request, ticked) {
      if (!ticked?.length) throw new Error("Choose an algorithm.");
      setAlgorithms(request, [ticked].flat());
    },
  },
  params: {
    get: (request, control) => writeAxis(axisOf(request, control.dataset.key)),
    set: (request, typed = "", control) => setParameter(request, control.dataset.key, typed),
  },
  "holdout.fraction": {
    get: ({ body: { holdout } }) => (holdout === null ? 0 : holdout?.fraction && Number((100 * holdout.fraction).toPrecision(12))),
    set({ body }, percent) {
      const { kind, by } = body.holdout ?? {};
      const fraction = percent === undefined ? USUAL_HOLDOUT : Number((percent / 100).toPrecision(12));
      if (percent === undefined && !kind) delete body.holdout;
      else body.holdout = percent === 0 ? null : { fraction, ...(kind && { kind }), ...(by && { by }) };
    },
  },
  tune_threshold: { get: ({ body }) => body.tune_threshold || undefined },
  model_name: {
    set({ body }, name) {
      setValueAt(body, ["model_name"], name);
      if (name && !/^[A-Za-z0-9][\w.-]*$/.test(name)) throw new Error("Use letters, digits, dots, hyphens and underscores, and start with a letter or digit.");
    },
  },
});

/** “Automatic” is a search of its own, so it stands alone and gives way in a training. */
function settleAlgorithms(request, changed) {
  const chosen = algorithmsOf(request);
  const others = chosen.filter((name) => name !== "auto");
  if (!isSearch(request)) setAlgorithms(request, [others[0] ?? "gradient_boosting"]);
  else if (chosen.length > others.length && others.length) setAlgorithms(request, changed.value === "auto" ? ["auto"] : others);
}

export const takesParameter = (algorithms, control) => control.dataset.algorithms.split(" ").some((name) => algorithms.includes(name));

function settleMethod(request, changed, reread) {
  const { body } = request;
  // The default algorithm is another on the other route, so the one that was ticked is stated.
  if (changed.name === "kind") body.algorithm ??= oneOrAll(algorithmsOf({ body, path: isSearch(request) ? "" : "/v1/searches" }));
  settleAlgorithms(request, changed);
  const hasNoGrid = !isSearch(request) || body.algorithm === "auto";
  if (!isSearch(request)) for (const name of SEARCH_ONLY) delete body[name];
  if (body.cv === null) delete body.cv; // Which a search refuses, and a training does not need.
  if (hasNoGrid && Array.isArray(body.grid)) delete body.grid;
  for (const control of changed.form.querySelectorAll("[name=params]")) {
    const isDropped = control.value && !takesParameter(algorithmsOf(request), control);
    if (isDropped) control.value = "";
    if (isDropped || control.validity.customError || (hasNoGrid && control.value)) reread(control);
  }
  if (hasNoGrid) delete body.grid;
}

/** Of two choices that rule each other out, the later one stands. */
export function settle(request, changed, reread) {
  const { body } = request;
  const [field] = changed.name.split(".");
  if (["kind", "algorithm"].includes(field)) settleMethod(request, changed, reread);
  if (THRESHOLDS.includes(field) && changed.value) for (const name of THRESHOLDS) if (name !== field) delete body[name];
  if (field === "cv" && RANDOM_SPLITS.includes(body.cv?.kind) && body.cv.column) {
    delete body.cv[changed.name === "cv.column" ? "kind" : "column"];
  }
  if (["target", "more_targets", "weight"].includes(field)) {
    const isFree = (name) => name !== body.weight && !targetsOf(request).includes(name);
    body.features &&= body.features.filter(isFree);
    body.exclude &&= unlessEmpty(body.exclude.filter(isFree));
  }
}
