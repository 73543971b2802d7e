// Makes one call: JSON in on descriptor 3, and a reply out on descriptor 4.
// It is CommonJS so that a CommonJS package never pays for starting the ES module loader.
"use strict";

const fs = require("fs");
const { parse } = require("./input.cjs");
const { Refusal, describe } = require("./failures.cjs");
const { encode } = require("./results.cjs");
const { find } = require("./target.cjs");

const INPUT = 3;
const REPLY = 4;
// How long timers and sockets that the package left open may delay the exit.
const GRACE_MS = 250;

let replied = false;

function reply(text) {
  if (replied) return;
  replied = true;
  fs.writeFileSync(REPLY, text);
  fs.closeSync(REPLY);
  process.exitCode = 0;
  setTimeout(() => process.stdout.write("", () => process.stderr.write("", () => process.exit())), GRACE_MS).unref();
}

function fail(error) {
  reply(JSON.stringify({ exception: describe(error) }));
}

async function main() {
  const [specifier, name, ...commands] = process.argv.splice(2);
  // Loading comes first, so that a sandbox which is started ahead of its call has done it.
  const call = await find(specifier, name, commands);
  let value = await call(parse(fs.readFileSync(INPUT, "utf8")));
  if (typeof value?.[Symbol.asyncIterator] === "function") {
    const items = [];
    for await (const item of value) items.push(item);
    value = items;
  }
  reply(`{"value":${encode(value)}}`);
}

process.on("uncaughtException", fail);
process.on("beforeExit", () => replied || fail(new Refusal("bad_result", "the function's promise never settled")));
main().catch(fail);
