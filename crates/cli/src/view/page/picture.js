// The picture and its clock.

import { Stopped, byId, post } from "./common.js";
import { uniformValues } from "./controls.js";
import { takeMouse } from "./pointer.js";

// A frame that takes longer is said to be on its way, and gives way to a newer one.
const SLOW_MILLISECONDS = 500;

const canvas = byId("picture");

/** Set by the page: `drawn(nanCount)`, `failed(error)` and `busy(text)`, with null when done. */
export const events = {};

const now = new Date();
const midnight = new Date(now.getFullYear(), now.getMonth(), now.getDate());
const date = [now.getFullYear(), now.getMonth(), now.getDate(), (now - midnight) / 1000];

let scene = null;
let time = 0;
export let isPlaying = true;
let isWanted = false;
let isSlow = false;
// Whether the frame on its way is of a time or of uniforms that the user has left.
let isOutdated = false;
let drawing = null;

/** What the picture on the screen was drawn with. */
export let shown = null;

/** A frame that has turned out slow is stopped if it is no longer wanted. */
function watchForSlowness() {
  const start = performance.now();
  const timer = setInterval(() => {
    isSlow = true;
    canvas.classList.add("stale");
    events.busy(`Drawing, for ${Math.round((performance.now() - start) / 1000)} s`);
    if (isOutdated) post("/cancel");
  }, SLOW_MILLISECONDS);
  return () => {
    clearInterval(timer);
    if (isSlow) events.busy(null);
    isSlow = false;
  };
}

/** Says whether the picture has reached the time. A long seek comes in several parts. */
async function drawOnce() {
  const [uniforms, marksNan] = [structuredClone(uniformValues()), byId("mark-nan").checked];
  const request = { time, uniforms, date, mouse: takeMouse(), marksNan };
  const [start, stopWatching] = [performance.now(), watchForSlowness()];
  isOutdated = false;
  const response = await post("/frame", request).finally(stopWatching);
  const { size, nanCount, time: reached } = JSON.parse(response.headers.get("Frame"));
  const pixels = new ImageData(new Uint8ClampedArray(await response.arrayBuffer()), ...size);
  if (canvas.width !== size[0] || canvas.height !== size[1]) {
    [canvas.width, canvas.height] = size;
    byId("frame").style.setProperty("--aspect", size[0] / size[1]);
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  canvas.classList.toggle("enlarged", canvas.clientWidth > 2 * size[0]);
  const hasArrived = Math.abs(reached - request.time) < 1e-6;
  canvas.classList.toggle("stale", !scene || !hasArrived);
  events.busy(hasArrived ? null : `Seeking, at ${reached.toFixed(1)} of ${time.toFixed(1)} s`);
  if (!hasArrived) return false;
  shown = request;
  showTime();
  byId("speed").textContent = `${size.join("×")}  ${Math.round(performance.now() - start)} ms`;
  events.drawn(nanCount);
  return true;
}

function showTime() {
  const slider = byId("time");
  while (time > slider.max) slider.max *= 2;
  slider.value = time;
  byId("clock").textContent = `${time.toFixed(2)} s`;
}

async function drawWhileWanted() {
  while (scene && isWanted) {
    isWanted = false;
    const [start, drawnScene] = [performance.now(), scene];
    const refresh = new Promise(requestAnimationFrame);
    try {
      if (!(await drawOnce())) {
        isWanted = true;
        continue;
      }
    } catch (error) {
      canvas.classList.add("stale");
      if (error instanceof Stopped) isWanted = true;
      else if (scene === drawnScene) events.failed(error);
      await refresh;
      continue;
    }
    const seconds = (performance.now() - start) / 1000;
    await refresh;
    if (scene?.isAnimated && isPlaying) {
      // The wait for a refresh is long in a hidden tab, and that time does not count.
      const waited = Math.min((performance.now() - start) / 1000, seconds + 0.1);
      time += scene.secondsAFrame ?? waited;
      isWanted = true;
    }
  }
}

/** Draws once more, and goes on while the picture plays. Only one frame is ever on its way. */
export function redraw() {
  isWanted = true;
  drawing ??= Promise.resolve()
    .then(drawWhileWanted)
    .finally(() => (drawing = null));
  return drawing;
}

/** As `redraw`, after a change that makes the frame on its way useless. */
export function renew() {
  isOutdated = true;
  return redraw();
}

function setPlaying(wanted) {
  isPlaying = wanted;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  if (isPlaying) redraw();
}

/** Lets the frame that is on its way arrive, so that no buffer has to go back. */
export async function pause() {
  setPlaying(false);
  await drawing;
}

export function seek(seconds) {
  time = seconds;
  setPlaying(false);
  return renew();
}

/** With no scene, the last picture stays, dimmed. */
export function setScene(next, startTime) {
  if (!shown || (next?.secondsAFrame && isPlaying)) time = startTime;
  scene = next;
  canvas.classList.toggle("stale", !scene);
  for (const id of ["play", "time", "clock"]) byId(id).hidden = scene?.isAnimated === false;
  renew();
}

byId("play").onclick = () => setPlaying(!isPlaying);
byId("mark-nan").oninput = redraw;
byId("time").oninput = ({ target }) => seek(target.valueAsNumber);
