// The API's messages on a page: beside the control that they are about, and in the page's own words.

import { controlNamed, controlNear, controlsIn, labelOf, reveal } from "./controls.js";

// Quoted text is the user's and stays. A field stands between backticks, before a colon or
// the value to set it to, or is plainly no English word. A quoted value may follow it.
const FIELDS = /(?<!\w)'[^']*'|"[^"]*"|(?:`([^`]+)`|(^[a-z_]+(?=: )|(?<![\w.])[a-z]+(?= to '))|\b([a-z]+(?:[._][a-z0-9]+)+)\b)(?:( to | )'(\w+)')?/g;

/** Children that are strings become text, never markup. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** A setting is `field=value`, or `field=key:value` for one of several columns. */
function parseSetting(text) {
  const [, field, key, value] = text.match(/^([^=]*)(?:=(?:(.*):)?(.*))?$/s);
  return [key === undefined ? field : `${field}.${key}`, value];
}

function relabelled(message, controls) {
  return message.replace(FIELDS, (whole, ticked, leading, bare, joint, quoted) => {
    const [field, value = quoted] = ticked ? parseSetting(ticked) : [leading ?? bare];
    const control = field && controlNamed(controls, field);
    if (!control) return whole;
    if (!value) return `“${labelOf(control)}”`;
    const choice = [...(control.options ?? [])].find((each) => [value, `"${value}"`].includes(each.value))?.text ?? value;
    return joint === " to " ? `“${labelOf(control)}” to “${choice}”` : `“${labelOf(control)}: ${choice}”`;
  });
}

/** A field that has no control in `holder` shows as code. */
export function worded(message, holder) {
  const pieces = relabelled(message, holder ? controlsIn(holder) : []).split(/`([^`]+)`/);
  return pieces.map((piece, place) => (place % 2 ? element("code", "", piece) : piece));
}

export function alertOf(message, className = "", holder = undefined) {
  return Object.assign(element("p", `notice error ${className}`, ...worded(message, holder)), { role: "alert" });
}

export function clearMark() {
  document.getElementById("marked")?.remove();
  for (const control of document.querySelectorAll("[aria-describedby=marked]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}

export function mark(control, message, holder, { isQuiet = false } = {}) {
  clearMark();
  const alert = Object.assign(alertOf(message, "", holder), { id: "marked" });
  const boxes = control.matches("[type=checkbox], [type=radio]") ? control.closest("fieldset") : null;
  (boxes ?? control.closest("label") ?? control).after(alert);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", alert.id);
  if (isQuiet) return;
  control.focus({ preventScroll: true });
  alert.scrollIntoView({ block: "center" });
}

export function clearError(holder) {
  clearMark();
  document.querySelector(".toast")?.remove();
  const alert = holder.querySelector("[role=alert]");
  if (alert) alert.hidden = true;
}

/** At the control of its `field`, or else in the holder's alert, or else at the foot of the window. */
export function showError(holder, { message, field }, options) {
  clearError(holder);
  const control = field && controlNear(controlsIn(holder), field);
  const alert = holder.querySelector("[role=alert]");
  if (control) reveal(control);
  if (control && control.checkVisibility()) return mark(control, message, holder, options);
  if (!alert) return document.body.append(alertOf(message, "toast", holder));
  Object.assign(alert, { hidden: false }).replaceChildren(...worded(message, holder));
  if (!options?.isQuiet) alert.scrollIntoView({ block: "nearest" });
}
