// Stepping through the trace of one pixel.

import { Stopped, ask, byId, element, kept } from "./common.js";
import { markPixel } from "./pointer.js";
import { breakpoints, markCurrent } from "./source.js";

/** Set by the page: `failed(error)` and `passChosen(pass)`. */
export const events = {};

/** What is being traced, if anything: a `pixel`, and perhaps a `pass` or a `child`. */
export let traced = null;

/** The `file` and `line` that it has reached, and which `visit` of that line this is. */
export let place = null;

// The version of the files that the page shows, and that of the trace. Their lines may differ.
let version = null;
let tracedVersion = null;

const isCurrent = () => traced && tracedVersion === version;

export function setVersion(next) {
  version = next;
}

const watches = kept("watches", []);

// Commands run in the order that they were given.
let queue = Promise.resolve();

function enqueue(work) {
  queue = queue.then(work).catch((error) => error instanceof Stopped || events.failed(error));
  return queue;
}

function showVariables(id, variables) {
  const rows = variables.flatMap(({ name, value, isChanged }) => {
    const shown = element("dd", {}, value);
    shown.classList.toggle("changed", Boolean(isChanged));
    shown.classList.toggle("has-nan", value.includes("NaN"));
    return [element("dt", {}, name), shown];
  });
  byId(id).replaceChildren(...rows);
}

async function perform(request) {
  if (!isCurrent()) return;
  const lists = { breakpoints: breakpoints.value, watches: watches.value };
  const state = await ask("/step", { ...lists, ...request });
  if (!isCurrent()) return;
  place = state.stack.length ? { ...state.stack.at(-1), visit: state.visit } : null;
  const calls = state.stack.map((call, frame) => {
    const className = frame === state.frame ? "chosen" : "";
    const onclick = () => enqueue(() => perform({ command: "look", frame }));
    return element("button", { className, onclick, title: call.function }, call.function);
  });
  const idle = state.isFinished ? "Finished" : "Not started";
  byId("stack").replaceChildren(...(calls.length ? calls.reverse() : [idle]));
  byId("position").value = state.position;
  showVariables("locals", state.locals);
  showVariables("globals", state.globals);
  showVariables("watches", state.watches);
  markCurrent(state.stack[state.frame]);
}

function showColor([x, y], color) {
  const result = color ? `(${color.join(", ")})` : "discarded";
  byId("pixel").textContent = `Pixel ${x}, ${y}: ${result}`;
  const [r, g, b] = (color ?? [0, 0, 0]).map((channel) => 255 * Number(channel) || 0);
  byId("swatch").style.background = `rgb(${r} ${g} ${b})`;
}

/**
 * Traces a subject. It stops where the `fault` of that number is met; or if it `returns`, where it
 * was; or else at a breakpoint or at the start.
 */
export function trace(subject, settings, { fault, returns } = {}) {
  traced = subject;
  markPixel(subject.pixel);
  return enqueue(async () => {
    const request = { ...settings, ...subject, fault, version };
    const { color, length, faultPosition } = await ask("/trace", request);
    tracedVersion = request.version;
    if (!isCurrent()) return;
    showColor(subject.pixel, color);
    byId("position").max = length;
    byId("pass").value = subject.pass?.split(":")[0] ?? "image";
    byId("stepper").hidden = false;
    byId("hint").hidden = true;
    if (faultPosition !== null) await perform({ command: "seek", position: faultPosition });
    else if (returns && place) await perform({ command: "return", place });
    else await perform({ command: breakpoints.value.length ? "run" : "into" });
  });
}

export function setPasses(passes = []) {
  const chosen = byId("pass").value;
  byId("pass").replaceChildren(...passes.map((name) => element("option", {}, name)));
  byId("pass").value = passes.includes(chosen) ? chosen : "image";
  byId("pass").hidden = passes.length < 2;
}

export function close() {
  traced = place = null;
  markPixel(null);
  markCurrent(null);
  byId("stepper").hidden = true;
  byId("hint").hidden = false;
}

for (const button of document.querySelectorAll("[data-command]")) {
  button.onclick = () => enqueue(() => perform({ command: button.dataset.command }));
}
byId("close").onclick = close;
byId("position").onchange = ({ target }) => {
  const position = target.valueAsNumber;
  enqueue(() => perform({ command: "seek", position }));
};
byId("pass").onchange = ({ target }) => events.passChosen(target.value);

// An expression that is typed again is no longer watched.
byId("watch").onchange = ({ target }) => {
  const expression = target.value.trim();
  const others = watches.value.filter((own) => own !== expression);
  const isNew = expression && others.length === watches.value.length;
  watches.value = isNew ? [...others, expression] : others;
  watches.save();
  target.value = "";
  enqueue(() => perform({ command: "look" }));
};
