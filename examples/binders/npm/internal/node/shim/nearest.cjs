// Ranks the names that a misspelt symbol may have meant.
"use strict";

const SHOWN = 8;

function distance(a, b) {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (a[i] === b[j] ? 0 : 1)));
    row = next;
  }
  return row[b.length];
}

function nearest(symbol, names) {
  const lastPart = (name) => name.split(/[.:]/).pop().toLowerCase();
  const scored = [...new Set(names)].map((name) => [symbol === "default" ? 0 : distance(lastPart(symbol), lastPart(name)), name]);
  return scored.sort(([a], [b]) => a - b).slice(0, SHOWN).map(([, name]) => name);
}

module.exports = { nearest };
