// Loads a package and finds exactly the export that a symbol names.
"use strict";

const { Refusal } = require("./failures.cjs");
const { isObject, split } = require("./input.cjs");

const BUILT_IN = [Object.prototype, Function.prototype];

async function load(specifier) {
  const absent = () => new Refusal("no_such_symbol", `${specifier} is not a module that the package exports`);
  // Only its path reaches a package that is named like one of Node's own modules.
  const shadowed = require("module").isBuiltin(specifier);
  let file;
  try {
    file = require.resolve(shadowed ? `../node_modules/${specifier}` : specifier);
  } catch {
    // It may be exported only to import.
    return import(specifier).catch((error) => {
      const missing = ["ERR_PACKAGE_PATH_NOT_EXPORTED", "ERR_MODULE_NOT_FOUND", "ERR_UNSUPPORTED_DIR_IMPORT"].includes(error?.code);
      throw missing && error.message.includes(__filename) ? absent() : error;
    });
  }
  try {
    return require(file);
  } catch (error) {
    if (error?.code !== "ERR_REQUIRE_ESM" && error?.code !== "ERR_REQUIRE_ASYNC_MODULE") throw error;
    return import(require("url").pathToFileURL(file));
  }
}

// Leaves out what every object and function has, so no symbol reaches the Function constructor.
function namesOf(value) {
  const names = new Set();
  for (let at = value; at === Object(at) && !BUILT_IN.includes(at); at = Object.getPrototypeOf(at)) {
    const hidden = typeof at === "function" ? ["arguments", "caller", "length", "name", "prototype"] : [];
    for (const name of Object.getOwnPropertyNames(at)) {
      if (![...hidden, "constructor", "__esModule"].includes(name)) names.add(name);
    }
  }
  return names;
}

const methodsOf = (value) => namesOf(typeof value === "function" ? value.prototype : undefined);
const isClass = (value) => /^class\b/.test(Function.prototype.toString.call(value));
const isData = (value) =>
  Array.isArray(value) || (value !== undefined && [...namesOf(value)].every((name) => typeof value[name] !== "function"));
const argumentsOf = ({ args, named }) => (Object.keys(named).length ? [...args, named] : args);

function defaultOf(exported) {
  const isModule = exported?.[Symbol.toStringTag] === "Module" || exported?.__esModule;
  return isModule && (typeof exported !== "function" || "default" in exported) ? exported.default : exported;
}

// A value that is not a function is read, if the call has no arguments.
function invoke(owner, value, input) {
  const args = argumentsOf(input);
  if (typeof value === "function") return isClass(value) ? new value(...args) : Reflect.apply(value, owner, args);
  if (args.length) throw new Refusal("bad_input", "it is not a function, so it takes no arguments");
  return value;
}

function invokeMethod(Class, name, { args, named: { self = [], ...named } }) {
  const instance = new Class(...(Array.isArray(self) || isObject(self) ? argumentsOf(split(self)) : [self]));
  return invoke(instance, instance[name], { args, named });
}

async function find(specifier, symbol, commands) {
  const exported = await load(specifier);
  const main = defaultOf(exported);
  const absent = (problem, prefix, names) => {
    const ofDefault = main === exported ? [] : [...namesOf(main), ...methodsOf(main)].map((name) => `default.${name}`);
    const own = names.map((name) => prefix + name);
    const nearest = require("./nearest.cjs").nearest(symbol, prefix ? own : [...commands, ...own, ...ofDefault]);
    return new Refusal("no_such_symbol", `${specifier} ${problem}${nearest.length ? `; try --symbol ${nearest.join(", ")}` : ""}`);
  };
  if (symbol === "default" && typeof main !== "function" && !isData(main)) {
    throw absent("has no default function", "", [...namesOf(exported)].filter((name) => name !== "default"));
  }
  const path = symbol.split(".");
  let owner;
  let value = exported;
  for (const [i, name] of path.entries()) {
    if (i === 0 && name === "default") {
      value = main;
    } else if (namesOf(value).has(name)) {
      [owner, value] = [value, value[name]];
    } else if (i === path.length - 1 && methodsOf(value).has(name)) {
      return (input) => invokeMethod(value, name, input);
    } else {
      throw absent(`has no export ${symbol}`, path.slice(0, i).map((part) => `${part}.`).join(""), [...namesOf(value), ...methodsOf(value)]);
    }
  }
  return (input) => invoke(owner, value, input);
}

module.exports = { find };
