// Writes a result as JSON with nothing lost, or refuses it by its type.
"use strict";

const { Refusal } = require("./failures.cjs");
const { TAGS, isObject } = require("./input.cjs");

const MAX_DEPTH = 200;
const LONE_SURROGATE = /(\p{Surrogate})/u;

function refuse(what) {
  throw new Refusal("bad_result", `the result holds ${what}, which has no JSON form`);
}

function encodeText(text) {
  if (!LONE_SURROGATE.test(text)) return JSON.stringify(text);
  const parts = text.split(LONE_SURROGATE).map((part, i) => (i % 2 ? part.charCodeAt(0) : part));
  return JSON.stringify({ $str: parts.filter((part) => part !== "") });
}

function encodeEntries(entries, tag, inner) {
  const isPlainKey = ([key]) => typeof key === "string" && !LONE_SURROGATE.test(key);
  if (!entries.every(isPlainKey)) return `{"${tag}":${inner(entries)}}`;
  const defined = entries.filter(([, value]) => value !== undefined);
  if (defined.length === 1 && (TAGS.has(defined[0][0]) || defined[0][0] === "$cycle")) return `{"${tag}":${inner(defined)}}`;
  return `{${defined.map(([key, value]) => `${JSON.stringify(key)}:${inner(value)}`).join(",")}}`;
}

function encodeObject(value, inner) {
  if (value instanceof ArrayBuffer || value instanceof Uint8Array) return `{"$bytes":"${Buffer.from(value).toString("base64")}"}`;
  if (value instanceof RegExp) return JSON.stringify({ $regexp: [value.source, value.flags] });
  if (value instanceof Map) return encodeEntries([...value], "$map", inner);
  if (value instanceof Promise) refuse("a Promise");
  if (typeof value.toJSON === "function") {
    const plain = value.toJSON();
    if (plain !== value) return inner(plain);
  }
  if (value instanceof Error) return inner({ name: value.name, message: value.message, ...value });
  if (typeof value[Symbol.iterator] === "function") return `[${Array.from(value, (item) => inner(item)).join(",")}]`;
  const entries = Object.entries(value);
  // Such an instance keeps its state out of sight, and {} would pass for an answer.
  if (entries.length === 0 && !isObject(value) && value.constructor) refuse(`a ${value.constructor.name || "class instance"}`);
  return encodeEntries(entries, "$dict", inner);
}

function encode(value, parents = []) {
  switch (typeof value) {
    case "string":
      return encodeText(value);
    case "number":
      return Number.isFinite(value) ? String(value) : `"${value}"`;
    case "bigint":
    case "boolean":
      return String(value);
    case "function":
    case "symbol":
      refuse(`a ${typeof value}`);
  }
  if (value === null || value === undefined) return "null";
  if (parents.includes(value)) return `{"$cycle":${parents.length - parents.indexOf(value)}}`;
  if (parents.push(value) > MAX_DEPTH) refuse(`nesting over ${MAX_DEPTH} deep`);
  const text = encodeObject(value, (inner) => encode(inner, parents));
  parents.pop();
  return text;
}

module.exports = { encode };
