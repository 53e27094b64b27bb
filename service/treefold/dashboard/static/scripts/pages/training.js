// The form that starts a search or a training.

import { leave } from "../api.js";
import { controlsIn, fieldOf } from "../controls.js";
import { driveForm, send } from "../form.js";
import { isObject, setValueAt, toJson } from "../json.js";
import { element } from "../messages.js";
import { countValues, writeAxis } from "./parameters.js";
import { rememberTarget } from "../target.js";
import { algorithmsOf, axisOf, fieldsFor, isSearch, settle, takesParameter, targetsOf } from "./training_request.js";

const LONGEST_VALUE = 120;
const LONG_NAME = 32; // What a closed list has room for on a phone.
const form = document.getElementById("training");
const all = (selector) => [...form.querySelectorAll(selector)];
const shortened = (text) => (text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text);

function say(id, text) {
  Object.assign(document.getElementById(id), { textContent: text || "", hidden: !text });
}

function showParameters(request) {
  const algorithms = algorithmsOf(request);
  for (const control of all("[name=params]")) {
    const axis = axisOf(request, control.dataset.key);
    const count = countValues(axis);
    control.parentElement.hidden = !count && !takesParameter(algorithms, control) && control !== document.activeElement;
    const reading = count > 1 ? `${count.toLocaleString("en")} values to compare` : `Fixed at ${shortened(writeAxis(axis))}`;
    say(`read-${control.dataset.key}`, count && reading);
  }
}

/** What the service makes of a column that splits the rows. */
function splitOf({ cv }) {
  if (!cv?.column) return "";
  const option = [...form.elements["cv.column"].options].find((each) => each.value === cv.column);
  const kind = cv.kind ?? option?.dataset.kind;
  if (kind === "column") return `Each value of “${cv.column}” is one fold. The held-out rows are not chosen by it: for that, split by group.`;
  if (kind === "time") return `Models are scored on rows that are later, by “${cv.column}”, than those they learn from.`;
  return `Rows with the same “${cv.column}” stay on one side of every split.${kind ? "" : " If it holds dates, the latest rows are held out."}`;
}

/** The steps to each value in `object` that no control shows, and the value. */
function withoutControl(object, shown, above = []) {
  return Object.entries(object).flatMap(([name, value]) => {
    const field = [...above, name].join(".");
    if (value === undefined || shown.includes(field)) return [];
    const hasParts = shown.some((each) => each.startsWith(`${field}.`));
    if (hasParts && value === null) return [];
    return hasParts && isObject(value) ? withoutControl(value, shown, [...above, name]) : [[[...above, name], value]];
  });
}

function start() {
  const chips = all("[name=exclude]");
  const shown = [...new Set(controlsIn(form).flatMap((each) => [fieldOf(each), ...(each.dataset.fields?.split(" ") ?? [])])), "dataset_id"];
  const rest = document.getElementById("rest");

  function restLine([steps, value]) {
    const remove = Object.assign(element("button", "quiet", "Remove"), { type: "button", ariaLabel: `Remove ${steps.join(".")}` });
    remove.addEventListener("click", () => {
      driven.update((request) => {
        if (steps[0] === "grid") request.body.algorithm = algorithmsOf(request); // The grids may be what names them.
        setValueAt(request.body, steps, undefined);
      });
      (rest.querySelector("button") ?? document.getElementById("start")).focus();
    });
    return element("li", "", element("code", "", `${steps.join(".")}: ${shortened(toJson(value))}`), remove);
  }

  function show(request) {
    const targets = targetsOf(request);
    for (const box of chips) box.disabled = targets.includes(box.value);
    for (const option of form.elements.more_targets.options) option.disabled = option.value === targets[0];
    for (const box of all("[name=algorithm]")) box.type = isSearch(request) ? "checkbox" : "radio";
    for (const part of all("[data-searching]")) part.hidden = !isSearch(request);
    document.getElementById("left-out-for-you").hidden = Boolean(request.body.features);
    showParameters(request);
    say("whole-target", (targets.length > 1 || targets[0].length > LONG_NAME) && `Predicts ${targets.map((name) => `“${name}”`).join(" and ")}.`);
    say("split", splitOf(request.body));
    say("start", isSearch(request) ? "Start the search" : "Start training");
    form.elements["holdout.fraction"].placeholder = request.body.holdout && !request.body.holdout.fraction ? "As under “Also sent”" : "20";
    const lines = withoutControl(request.body, shown).map(restLine);
    rest.querySelector("ul").replaceChildren(...lines);
    rest.hidden = !lines.length;
    rememberTarget(targets[0]);
  }

  const driven = driveForm(form, {
    fields: fieldsFor(chips.map((box) => box.value)),
    settle,
    show,
    submit: async (request) => leave(`/ui/jobs/${(await send(request)).id}`),
  });
  // Nothing that is sent starts out of sight.
  for (const section of all("details")) section.open = controlsIn(section).some((control) => control.value);
  for (const box of chips) if (box.checked) box.parentElement.hidden = false;
}

if (form) start();
