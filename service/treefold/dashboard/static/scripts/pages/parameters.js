// A parameter's values as people type them: `5`, `1,500`, `4, 8, none`, `1..10`, `0.1..0.5 by 0.1`.

import { Verbatim, isObject, parseJson, toJson } from "../json.js";

const MOST_VALUES = 10_000;
const WORDS = new Map(Object.entries({ none: null, null: null, true: true, false: false }));
const NUMBER = String.raw`\d*\.?\d+(?:e-?\d+)?`;
const RANGE = String.raw`(${NUMBER})\s*\.\.\s*(${NUMBER})(?:\s+by\s+(${NUMBER}))?`;
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'[^']*'`;
const OBJECT = String.raw`\{(?:${QUOTED}|[^}"'])*\}`;
const PIECES = new RegExp(String.raw`${OBJECT}|${QUOTED}|${RANGE}(?![^\s,\]])|[^\s,[\]]+`, "gi");
// Nobody means 1,500 or 10,000 as two values. But 50,100 and 0,5 may be one or two.
const THOUSANDS = /(?<![\d,]|\d\.)(?:[1-9],\d{3}|[1-9]\d{0,2}(?:,0\d\d)+)(?!,?\d|\.\d)/g;
const AMBIGUOUS = /\d+,\d{3}(?!\d|\.\d)|(?<![\d.,])0,\d+(?![\d.,])/;

const tidy = (number) => Number(number.toPrecision(12)); // 0.1 + 0.2 is then 0.3.
const isWhole = (...texts) => texts.every((text) => /^\d+$/.test(text));
const quoted = (text) => text.replace(new RegExp(QUOTED, "g"), (each) => (each[0] === "'" ? JSON.stringify(each.slice(1, -1)) : each));

function parseValue(text) {
  if (WORDS.has(text.toLowerCase())) return WORDS.get(text.toLowerCase());
  if (text.includes("..") && !text.startsWith("{")) throw new Error(`“${text}” is no range. Write one like 1..10 or 0.1..0.5 by 0.1.`);
  try {
    return parseJson(quoted(text).replace(/^\./, "0.").replace(/^(\d+)\.$/, "$1.0"));
  } catch {
    if (text.startsWith("{")) throw new Error('Write an object like {"name": 1}, with its names in quotes.');
    return text;
  }
}

function valuesInRange([text, first, last, step]) {
  if (!step && !isWhole(first, last)) throw new Error(`Give the range a step, as in ${text} by 0.1.`);
  const count = Math.floor(tidy((last - first) / (step ?? 1))) + 1;
  if (!(count >= 1)) throw new Error(`The range ${text} is empty. Put its lower end first.`);
  if (count > MOST_VALUES) throw new Error(`The range ${text} has over ${MOST_VALUES.toLocaleString("en")} values. Give it a larger step.`);
  const values = Array.from({ length: count }, (_, place) => tidy(Number(first) + place * (step ?? 1)));
  // Among shares, 1.0 must not become the count 1.
  return isWhole(first, last, step ?? "1") ? values : values.map((each) => (each % 1 ? each : new Verbatim(each.toFixed(1))));
}

function withoutThousands(typed) {
  if (typed.includes("{")) return typed;
  const text = typed.replace(THOUSANDS, (number) => number.replaceAll(",", ""));
  const [doubt] = text.match(AMBIGUOUS) ?? [];
  if (!doubt) return text;
  const one = doubt.replace(",", doubt.startsWith("0,") ? "." : "");
  throw new Error(`Is ${doubt} one value or two? Write ${one} for one, or put a space after the comma.`);
}

/** A grid's axis: a list of values, or the API's range, whose `stop` is excluded. */
export function parseAxis(typed) {
  const pieces = [...withoutThousands(typed).matchAll(PIECES)];
  const [, first, last, step] = pieces[0] ?? [];
  if (pieces.length === 1 && isWhole(first, last, step ?? "1") && Number(first) < Number(last)) {
    return { start: Number(first), stop: Number(last) + 1, step: step && Number(step) };
  }
  return pieces.flatMap((piece) => (piece[1] ? valuesInRange(piece) : [parseValue(piece[0])]));
}

const writeValue = (value) => (value === null ? "none" : typeof value === "string" ? value : toJson(value));

export function countValues(axis) {
  return isObject(axis) ? Math.ceil(tidy((axis.stop - axis.start) / (axis.step ?? 1))) : axis.length;
}

export function writeAxis(axis) {
  if (!isObject(axis)) return axis.map(writeValue).join(", ");
  const last = tidy(Number(axis.start) + (countValues(axis) - 1) * (axis.step ?? 1));
  return `${axis.start}..${last}${String(axis.step ?? 1) === "1" ? "" : ` by ${axis.step}`}`;
}
