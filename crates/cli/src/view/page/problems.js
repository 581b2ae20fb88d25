// The list of what is wrong, and the status that sums it up.

import { byId, element, shortName } from "./common.js";
import { isChanged } from "./controls.js";
import { reveal, showNotes } from "./source.js";

/** Set by the page: `faultChosen(fault)`. */
export const events = {};

const known = {
  // As the server last had them.
  files: null,
  // The causes of the NaNs in the picture.
  faults: [],
  // A run that failed.
  failure: null,
  // What the server is taking long over.
  busy: null,
  isOffline: false,
};

function listItem(problem) {
  const { severity, file, line, column, message } = problem;
  const where = file === known.files.file ? "" : `${shortName(file ?? "")}:`;
  const onclick = () => (problem.pixel ? events.faultChosen(problem) : reveal(problem));
  const text = (line ? `${where}${line}:${column}  ` : "") + message;
  return element("li", { className: severity }, element("button", { onclick }, text));
}

function warnings({ warnings, uniforms }) {
  const unset = uniforms.filter(({ name, isUnset }) => isUnset && !isChanged(name));
  const names = unset.map(({ name }) => name).join(", ");
  const all = names ? [...warnings, `these are not set, so they are zero: ${names}`] : warnings;
  return all.map((message) => ({ severity: "warning", message }));
}

function status(all) {
  const count = (wanted) => all.filter(({ severity }) => severity === wanted).length;
  const counted = (number, noun) => `${number} ${noun}${number > 1 ? "s" : ""}`;
  if (known.isOffline) return ["The server has stopped", "error"];
  if (count("error")) return [counted(count("error"), "error"), "error"];
  if (known.busy) return [known.busy, "warning"];
  if (count("warning")) return [`Compiled, with ${counted(count("warning"), "warning")}`, "warning"];
  return ["Compiled", ""];
}

let listed = null;

/** Takes any of the parts of `known`. */
export function update(parts = {}) {
  const { files, faults, failure } = Object.assign(known, parts);
  const all = [...(files?.problems ?? []), ...(files?.scene ? warnings(files.scene) : []), ...faults];
  if (failure) all.push({ severity: "error", message: failure.message });
  [byId("status").textContent, byId("status").className] = status(all);
  if (!parts.files && JSON.stringify(all) === listed) return;
  listed = JSON.stringify(all);
  byId("problems").replaceChildren(...all.map(listItem));
  showNotes(all);
}
