// Describes why a call gave no value.
"use strict";

const PACKAGES = "/node_modules/";

// A failure of the call itself, as opposed to an exception of the function.
class Refusal extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

function framesOf(stack) {
  const frames = [];
  for (const line of String(stack).split("\n")) {
    const [, name, file, number] = /^ +at (?:async )?(?:(.+?) \()?(\S+):(\d+):\d+\)?$/.exec(line) ?? [];
    if (file?.includes(PACKAGES)) {
      frames.unshift(`${file.slice(file.indexOf(PACKAGES) + PACKAGES.length)}:${number} in ${name ?? "<anonymous>"}`);
    }
  }
  return frames;
}

function describe(error) {
  if (error instanceof Refusal) {
    return { kind: error.kind, type: error.kind === "no_such_symbol" ? "ReferenceError" : "TypeError", message: error.message };
  }
  if (typeof error?.message === "string") {
    const type = error.name && error.name !== "Error" ? error.name : error.constructor?.name;
    return { kind: "exception", type: String(type || "Error"), message: error.message, frames: framesOf(error.stack) };
  }
  return { kind: "exception", type: typeof error, message: typeof error === "string" ? error : require("util").inspect(error) };
}

module.exports = { Refusal, describe };
