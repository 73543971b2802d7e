"use strict";

module.exports = (...args) => args;
Object.assign(module.exports, {
  types: (...args) => args.map((value) => Object.prototype.toString.call(value).slice(8, -1)),
  answer: 42,
  nested: { factor: 2, scale(n) { return n * this.factor; } },
  Counter: class {
    #start;
    constructor(start = 0) { this.#start = start; }
    plus(n) { return this.#start + n; }
  },
  throws() { throw new RangeError("too far"); },
  throwsLater: () => new Promise(() => setImmediate(() => { throw "late"; })),
  never: () => new Promise(() => {}),
  lingers: () => Boolean(setInterval(() => console.log("tick"), 50)),
  cycle() { const a = { b: {} }; a.b.a = a; return a; },
  closure: () => ({ f() {} }),
});
