// JSON that keeps a number's spelling. Plain parsing would turn the share 1.0 into the count 1.

export class Verbatim {
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

export const isObject = (value) => value !== null && Object.getPrototypeOf(value ?? 0) === Object.prototype;

export function parseJson(text) {
  const isRespelt = (value, source) => typeof value === "number" && String(value) !== source;
  return JSON.parse(text, (_, value, { source }) => (isRespelt(value, source) ? new Verbatim(source) : value));
}

export function toJson(value) {
  if (value instanceof Verbatim) return value.text;
  if (Array.isArray(value)) return `[${value.map(toJson).join(", ")}]`;
  return isObject(value) ? `{${members(value).join(", ")}}` : JSON.stringify(value);
}

export function members(object) {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${JSON.stringify(name)}: ${toJson(value)}`);
}

// A step may be a column's name, such as "constructor", so only an object's own properties count.

export function valueAt(object, steps) {
  return steps.reduce((holder, step) => (holder && Object.hasOwn(holder, step) ? holder[step] : undefined), object);
}

/** Undefined removes the value, and with it each object that it leaves empty. */
export function setValueAt(object, [step, ...rest], value) {
  if (rest.length) {
    const inner = valueAt(object, [step]) ?? {};
    setValueAt(inner, rest, value);
    value = Object.keys(inner).length ? inner : undefined;
  }
  if (value === undefined) delete object[step];
  else Object.defineProperty(object, step, { value, enumerable: true, writable: true, configurable: true });
}
