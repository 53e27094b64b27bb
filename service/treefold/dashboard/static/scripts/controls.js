// A form's controls. Each is named for the request's field that it shows, such as "cv.folds".

import { isObject, parseJson, toJson } from "./json.js";

const isTicked = (control) => ["checkbox", "radio"].includes(control.type);
const isSwitch = (control) => control.type === "checkbox" && !control.hasAttribute("value");
const asText = (value) => (isObject(value) || Array.isArray(value) ? toJson(value) : String(value));

export const controlsIn = (holder) => [...holder.querySelectorAll(":is(input, select, textarea)[name]:not([type=file])")];

/** `data-key` is a last step that may itself hold dots, such as a column's name. */
export const stepsOf = (control) => [...control.name.split("."), ...("key" in control.dataset ? [control.dataset.key] : [])];
export const fieldOf = (control) => stepsOf(control).join(".");

function decode(control, text) {
  if ("json" in control.dataset) return parseJson(text);
  if ("list" in control.dataset) return [text];
  return control.type === "number" ? Number(text) : text;
}

/** The value of the controls that share a name. An empty one is left out, or with `data-null` is null. */
export function readControls(controls) {
  const [first] = controls;
  if (isSwitch(first)) return first.checked;
  if (first.multiple) return [...first.selectedOptions].map((option) => decode(first, option.value));
  if (isTicked(first)) {
    const values = controls.filter((each) => each.checked).map((each) => decode(each, each.value));
    return first.type === "radio" ? values[0] : values;
  }
  if (first.value !== "") return decode(first, first.value);
  return "null" in first.dataset ? null : undefined;
}

/** A list that lacks the value gains it, so that it never shows another one. */
export function drawControls(controls, value) {
  const [first] = controls;
  const isJson = "json" in first.dataset;
  const isMany = isTicked(first) || first.multiple || "list" in first.dataset;
  const values = isMany ? [value ?? []].flat() : [value].filter((each) => each !== undefined && each !== null);
  const texts = new Set(values.map(isJson ? toJson : first.type === "number" ? Number : asText));
  const textOf = (choice) => (isJson && choice.value ? toJson(parseJson(choice.value)) : choice.value);
  if (isSwitch(first)) first.checked = Boolean(value);
  else if (isTicked(first)) for (const each of controls) each.checked = texts.has(textOf(each));
  else if (!first.options) first.value = [...texts].join(", ");
  else {
    if (!first.multiple && !texts.size) texts.add("");
    for (const option of first.options) option.selected = texts.delete(textOf(option));
    for (const text of texts) first.add(new Option(isJson && text ? asText(parseJson(text)) : text, text, false, true));
  }
}

/** What the page calls a control. Boxes that share a name go by their legend. */
export function labelOf(control) {
  const label = (isTicked(control) && control.closest("fieldset")?.querySelector("legend")) || control.labels?.[0];
  const title = [...(label?.childNodes ?? [])].find((node) => node !== control && node.textContent.trim());
  return control.ariaLabel ?? title?.textContent.trim() ?? fieldOf(control);
}

/** The control for exactly this field. `data-fields` lists others that a control stands for. */
export function controlNamed(controls, field) {
  return controls.find((each) => fieldOf(each) === field || each.dataset.fields?.split(" ").includes(field));
}

/** The control for a field, or else for a part of it (but not just any column's), or else for what holds it. */
export function controlNear(controls, field) {
  const holder = field.split(".").slice(0, -1).join(".");
  return (
    controlNamed(controls, field) ??
    controls.find((each) => each.name.startsWith(`${field}.`) && !("key" in each.dataset)) ??
    (holder ? controlNamed(controls, holder) : undefined)
  );
}

/** A browser cannot point at a control that is filtered out, or in a closed section. */
export function reveal(control) {
  for (let part = control; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
    if (part.matches("[data-name]")) part.hidden = false;
  }
}
