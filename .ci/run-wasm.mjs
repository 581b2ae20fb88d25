// Runs a Rust test program that was built for wasm32-unknown-unknown.
// It cannot print there, so a failure shows as a trap, with its backtrace.
import { readFileSync } from "node:fs";

const path = process.argv[2];
const { instance } = await WebAssembly.instantiate(readFileSync(path));
process.exitCode = instance.exports.main(0, 0);
console.log(`${path}: ${process.exitCode === 0 ? "passed" : "failed"}`);
