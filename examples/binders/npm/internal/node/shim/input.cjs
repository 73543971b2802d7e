// Turns a call's JSON into arguments. No input can name code.
"use strict";

const { Refusal } = require("./failures.cjs");

const isObject = (value) => typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

function expect(holds, value) {
  if (!holds) throw new TypeError("it is malformed");
  return value;
}

const text = (value, pattern = /^/) => expect(typeof value === "string" && pattern.test(value), value);
const list = (value) => expect(Array.isArray(value), value);

function date(value) {
  const [day] = /^[+-]?\d{4,6}-\d\d-\d\d/.exec(text(value)) ?? [""];
  const parsed = new Date(value);
  // Date takes 31 February for a day in March.
  return expect(!Number.isNaN(parsed.getTime()) && new Date(day).getUTCDate() === Number(day.slice(-2)), parsed);
}

// Buffer drops a last digit that makes no byte.
function bytes(value) {
  const digits = text(value, /^[A-Za-z0-9+/]*={0,2}$/).replace(/=+$/, "");
  return expect(digits.length % 4 !== 1, Buffer.from(digits, "base64"));
}

const TAGS = new Map(Object.entries({
  $bigint: (value) => BigInt(text(value, /^-?\d+$/)),
  $bytes: bytes,
  $date: date,
  $datetime: date,
  $dict: (value) => Object.fromEntries(list(value)),
  $float: (value) => Number(text(value, /^(NaN|-?Infinity)$/)),
  $map: (value) => new Map(list(value)),
  $regexp: (value) => new RegExp(...list(value).map((part) => text(part))),
  $set: (value) => new Set(list(value)),
  $str: (value) => list(value).map((part) => (typeof part === "number" ? String.fromCodePoint(part) : text(part))).join(""),
  $undefined: () => undefined,
}));

function untag(value) {
  if (typeof value !== "object" || value === null) return value;
  const keys = Object.keys(value);
  // JSON.parse made each key an own property, so this is safe even for "__proto__".
  for (const key of keys) value[key] = untag(value[key]);
  if (keys.length !== 1 || !TAGS.has(keys[0])) return value;
  try {
    return TAGS.get(keys[0])(value[keys[0]]);
  } catch (error) {
    throw new Refusal("bad_input", `cannot read a ${keys[0]}: ${error.message}`);
  }
}

// An integer that a Number would round becomes a BigInt.
function keepDigits(json) {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `{"$bigint":"${token}"}` : token);
}

// Named arguments become one options object, after the positional ones.
function split(input) {
  if (Array.isArray(input)) return { args: input, named: {} };
  if (!isObject(input)) throw new Refusal("bad_input", "the input must be a JSON array or object");
  if (!Object.keys(input).every((key) => key === "args" || key === "kwargs")) return { args: [], named: input };
  const { args = [], kwargs = {} } = input;
  if (!Array.isArray(args) || !isObject(kwargs)) throw new Refusal("bad_input", "args must be an array, and kwargs an object");
  return { args, named: kwargs };
}

function parse(json) {
  let input;
  try {
    input = JSON.parse(keepDigits(json.trim() || "[]"));
  } catch (error) {
    throw new Refusal("bad_input", `the input is not JSON: ${error.message}`);
  }
  return split(untag(input));
}

module.exports = { TAGS, isObject, parse, split };
