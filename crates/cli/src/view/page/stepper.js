// Stepping through the trace of one pixel.

import { ask, byId, element } from "./common.js";
import { markPixel } from "./picture.js";
import { breakpoints, markCurrent, showSource } from "./source.js";

/** Set by the page: `failed(error)` and `closed()`. */
export const events = {};

/** The pixel that is being traced, if any. */
export let traced = null;

// Commands run in the order that they were given.
let queue = Promise.resolve();

function enqueue(work) {
  queue = queue.then(work).catch((error) => events.failed(error));
  return queue;
}

function showVariables(id, variables) {
  const rows = variables.flatMap(({ name, value, isChanged }) => {
    const shown = element("dd", {}, value);
    shown.classList.toggle("changed", isChanged);
    shown.classList.toggle("has-nan", value.includes("NaN"));
    return [element("dt", {}, name), shown];
  });
  byId(id).replaceChildren(...rows);
}

async function perform(request) {
  if (!traced) return;
  const state = await ask("/step", { breakpoints: [...breakpoints], ...request });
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
  markCurrent(state.stack[state.frame]?.line);
}

function showColor([x, y], color) {
  const result = color ? `(${color.join(", ")})` : "discarded";
  byId("pixel").textContent = `Pixel ${x}, ${y}: ${result}`;
  const [r, g, b] = (color ?? [0, 0, 0]).map((channel) => 255 * Number(channel) || 0);
  byId("swatch").style.background = `rgb(${r} ${g} ${b})`;
}

/** Traces a pixel, and stops at `line`, else at a breakpoint, else at the start. */
export function trace(pixel, settings, line) {
  traced = pixel;
  markPixel(pixel);
  return enqueue(async () => {
    const { color, source, length } = await ask("/trace", { ...settings, pixel });
    if (!traced) return;
    showSource(source.join("\n"));
    showColor(pixel, color);
    byId("position").max = length;
    byId("stepper").hidden = false;
    byId("hint").hidden = true;
    if (line) await perform({ command: "run", breakpoints: [line] });
    else await perform({ command: breakpoints.size ? "run" : "into" });
  });
}

export function close() {
  if (!traced) return;
  traced = null;
  markPixel(null);
  markCurrent(null);
  byId("stepper").hidden = true;
  byId("hint").hidden = false;
  events.closed();
}

for (const button of document.querySelectorAll("[data-command]")) {
  button.onclick = () => enqueue(() => perform({ command: button.dataset.command }));
}
byId("close").onclick = close;
byId("position").onchange = ({ target }) => {
  const position = target.valueAsNumber;
  enqueue(() => perform({ command: "seek", position }));
};
