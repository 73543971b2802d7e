// Says which Node this is, in the words of a package.json.
import { readFileSync } from "node:fs";

const libc = /\/(ld-musl|libc\.musl)-/.test(readFileSync("/proc/self/maps", "latin1")) ? "musl" : "glibc";
console.log(JSON.stringify({ node: process.versions.node, os: process.platform, cpu: process.arch, libc }));
