// Joins the parts of the page, and keeps it up to date with the files.

import { ask, byId, element } from "./common.js";
import { showUniforms } from "./controls.js";
import * as picture from "./picture.js";
import { reveal, showNotes, showSource } from "./source.js";
import * as stepper from "./stepper.js";

const POLL_MILLISECONDS = 100;

let state = null;
// What has gone wrong since the last save: the causes of NaNs, and a run that failed.
let faults = [];
let failure = null;
// The settings that the open trace was made with.
let tracedWith = null;

function showStatus(text, isError) {
  byId("status").textContent = text;
  byId("status").className = isError ? "error" : "";
}

function listItem({ severity, file, line, column, message, pixel }) {
  const isHere = file === state.file;
  const place = line ? `${isHere ? "" : `${file}:`}${line}:${column}  ` : "";
  const onclick = () => {
    if (pixel) trace(pixel, isHere ? line : null);
    else if (isHere) reveal(line);
  };
  return element("li", { className: severity, onclick }, place + message);
}

function showProblems() {
  const unbound = (state.scene?.unbound ?? []).map((name) => ({
    severity: "warning",
    message: `Nothing is bound to ${name}: add -i ${name}=FILE`,
  }));
  const all = [...state.problems, ...unbound, ...faults, ...(failure ? [failure] : [])];
  byId("problems").replaceChildren(...all.map(listItem));
  showNotes(all.filter(({ file }) => file === state.file));
  const errors = all.filter(({ severity }) => severity === "error").length;
  showStatus(errors ? `${errors} error${errors > 1 ? "s" : ""}` : "Compiled", errors > 0);
}

function fail(error) {
  failure = { severity: "error", message: error.message };
  showProblems();
}

async function trace(pixel, line) {
  if (!picture.shown) return;
  picture.freeze();
  tracedWith = JSON.stringify(picture.shown);
  await stepper.trace(pixel, picture.shown, line);
  showProblems();
}

async function findFaults() {
  picture.freeze();
  const found = await ask("/faults", picture.shown);
  faults = found.map((fault) => ({
    ...fault,
    severity: "fault",
    message: `${fault.expression} ${fault.problem}, in ${fault.count} of the pixels`,
  }));
  showProblems();
  reveal(faults.find(({ file }) => file === state.file)?.line);
}

function adopt(next) {
  state = next;
  [faults, failure, tracedWith] = [[], null, null];
  document.title = `${state.file} · Shadelane`;
  byId("file").textContent = state.file;
  if (state.scene) showUniforms(state.scene.uniforms, picture.redraw);
  else stepper.close();
  showSource(state.text);
  showProblems();
  reveal(state.problems.find((one) => one.severity === "error" && one.file === state.file)?.line);
  picture.setScene(state.scene, state.startTime);
}

async function poll() {
  try {
    const next = await ask("/state", { version: state?.version });
    if (next) adopt(next);
  } catch {
    showStatus("The server has stopped", true);
    if (state) state.version = null;
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

picture.events.clicked = trace;
picture.events.failed = stepper.events.failed = fail;
picture.events.drawn = (nanCount) => {
  byId("nan").hidden = nanCount === 0;
  byId("nan-count").textContent = `NaN in ${nanCount.toLocaleString("en")} of the pixels`;
  if (failure || (faults.length && !nanCount)) {
    [faults, failure] = [nanCount ? faults : [], null];
    showProblems();
  }
  // An open trace follows the picture through a save or a change of uniforms.
  const isOutdated = stepper.traced && tracedWith !== JSON.stringify(picture.shown);
  if (isOutdated && !picture.isPlaying) trace(stepper.traced);
};
stepper.events.closed = () => {
  showSource(state.text);
  showProblems();
};

byId("find-nan").onclick = () => findFaults().catch(fail);
byId("play").addEventListener("click", () => picture.isPlaying && stepper.close());

document.onkeydown = (event) => {
  const isTyping = event.target.matches("input[type=number], input[type=text]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") stepper.close();
  if (event.key === " " && !event.target.matches("button, input")) {
    event.preventDefault();
    byId("play").click();
  }
  const buttons = [...document.querySelectorAll("[data-key]")];
  buttons.find((button) => button.dataset.key === event.key)?.click();
};

poll();
