// One request object, { method, path, body }, drives a form: its controls, its curl call and its button.

import { attempt, call, curl } from "./api.js";
import { controlsIn, drawControls, fieldOf, labelOf, readControls, reveal, stepsOf } from "./controls.js";
import { parseJson, setValueAt, toJson, valueAt } from "./json.js";
import { clearError, mark } from "./messages.js";

export const send = ({ method, path, body }) => call(method, path, body);

const PLAIN = {
  get: ({ body }, control) => valueAt(body, stepsOf(control)),
  set: ({ body }, value, control) => setValueAt(body, stepsOf(control), value),
};

function keep(key, request) {
  try {
    history.replaceState({ ...history.state, [key]: request && toJson(request) }, "");
  } catch {
    // Browsers refuse this when it comes too often, as from a held key. The next change is kept.
  }
}

/**
 * The form is `data-scripted`, and its `data-call` is the method and path.
 * Its `data-body` is the body to start from; without
 * one, the controls' first values are added to `body`. An edit changes only its own field, so
 * fields that have no control stay. Back and Reload bring the request back, and the controls follow.
 *
 * - `fields`: by name, `{ get(request, control), set(request, value, control) }` for controls that
 *   are not simply one field. `set` throws to refuse a value.
 * - `settle(request, control, reread)`: makes the rest of the request fit an edit.
 * - `show(request)`: draws whatever else depends on the request.
 * - `submit(request)`: what the button does, usually `send` and then `leave`.
 */
export function driveForm(form, { body, fields = {}, settle, show, submit }) {
  const [method, path] = form.dataset.call.split(" ");
  const groups = Map.groupBy(controlsIn(form), fieldOf);
  const key = `${form.id} ${form.dataset.call}`;
  const saved = history.state?.[key];
  const start = form.dataset.body ? parseJson(form.dataset.body) : (body ?? (groups.size ? {} : undefined));
  const request = saved ? parseJson(saved) : { method, path, body: start };
  // Each field's value as its controls show it. What was typed stays until the value changes.
  const drawn = new Map();
  const accessTo = (control) => ({ ...PLAIN, ...fields[control.name] });
  const firstInvalid = () => controlsIn(form).find((each) => each.willValidate && !each.validity.valid);

  function reread(control) {
    const controls = groups.get(fieldOf(control));
    const { get, set } = accessTo(control);
    controls[0].setCustomValidity("");
    try {
      set(request, readControls(controls), control);
    } catch (error) {
      controls[0].setCustomValidity(error.message);
    }
    drawn.set(fieldOf(control), toJson(get(request, control)));
  }

  function draw() {
    show?.(request);
    for (const [field, controls] of groups) {
      const value = accessTo(controls[0]).get(request, controls[0]);
      if (drawn.has(field) && drawn.get(field) === toJson(value)) continue;
      drawn.set(field, toJson(value));
      controls[0].setCustomValidity("");
      drawControls(controls, value);
    }
    if (form.dataset.curl) document.getElementById(form.dataset.curl).textContent = shellCall();
  }

  /** While a control is refused, the request lacks what the form shows, so there is no call to copy. */
  function shellCall() {
    const invalid = firstInvalid();
    if (invalid) return `# ${labelOf(invalid)}: ${invalid.validationMessage}`;
    return curl(request.path, request.body, "keyed" in form.dataset, request.method);
  }

  /** Changes the request from outside the controls. */
  function update(change) {
    clearError(form);
    change(request);
    draw();
    keep(key, request);
  }

  // A browser would bring back old values behind the request's back, and word its refusals apart.
  Object.assign(form, { autocomplete: "off", noValidate: true });
  if (!saved && !form.dataset.body) for (const [control] of groups.values()) reread(control);
  draw();

  form.addEventListener("input", ({ target }) => {
    if (!target.name || !groups.has(fieldOf(target))) return;
    update(() => {
      reread(target);
      settle?.(request, target, reread);
    });
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const invalid = firstInvalid();
    if (invalid) {
      clearError(form);
      reveal(invalid);
      return mark(invalid, invalid.validationMessage, form);
    }
    attempt(form, () => submit(request));
  });
  return { request, update, isValid: () => !firstInvalid(), forget: () => keep(key, undefined) };
}
