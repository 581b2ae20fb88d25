// The picture, its clock and the pointer on it.

import { byId, post } from "./common.js";
import { uniformValues } from "./controls.js";

// A pointer that moves further than this, in CSS pixels, drags the shader's mouse.
const CLICK_RADIUS = 3;

const canvas = byId("picture");

/** Set by the page: `drawn(nanCount)`, `failed(error)` and `clicked(pixel)`. */
export const events = {};

let scene = null;
let time = 0;
export let isPlaying = true;
let isWanted = false;
let isDrawing = false;
let mouse = null;
// How often the picture has been frozen. A frame that was on its way is then dropped.
let freezes = 0;

/** What the picture on the screen was drawn with. */
export let shown = null;

function settings() {
  const uniforms = uniformValues();
  if (mouse && scene.mouse) uniforms[scene.mouse.name] = mouse.slice(0, scene.mouse.count);
  return { time, uniforms: structuredClone(uniforms), marksNan: byId("mark-nan").checked };
}

async function drawOnce() {
  const [request, start, freezesBefore] = [settings(), performance.now(), freezes];
  const response = await post("/frame", request);
  const { size, nanCount } = JSON.parse(response.headers.get("Frame"));
  const pixels = new ImageData(new Uint8ClampedArray(await response.arrayBuffer()), ...size);
  if (freezes !== freezesBefore) return;
  if (canvas.width !== size[0] || canvas.height !== size[1]) {
    [canvas.width, canvas.height] = size;
    byId("frame").style.setProperty("--aspect", size[0] / size[1]);
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  canvas.classList.toggle("enlarged", canvas.clientWidth > 2 * size[0]);
  shown = request;
  showTime();
  byId("speed").textContent = `${size.join("×")}  ${Math.round(performance.now() - start)} ms`;
  events.drawn(nanCount);
}

function showTime() {
  const slider = byId("time");
  while (time > slider.max) slider.max *= 2;
  slider.value = time;
  byId("clock").textContent = `${time.toFixed(2)} s`;
}

/** Draws once more, and goes on while the picture plays. Only one frame is ever on its way. */
export async function redraw() {
  isWanted = true;
  if (isDrawing) return;
  isDrawing = true;
  while (scene && isWanted) {
    isWanted = false;
    const [start, drawnScene] = [performance.now(), scene];
    const refresh = new Promise(requestAnimationFrame);
    try {
      await drawOnce();
    } catch (error) {
      if (scene === drawnScene) events.failed(error);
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
  isDrawing = false;
}

export function setPlaying(wanted) {
  isPlaying = wanted;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  if (isPlaying) redraw();
}

/** Stops at the frame that is on the screen. */
export function freeze() {
  if (isPlaying && shown) {
    time = shown.time;
    freezes++;
    redraw();
  }
  setPlaying(false);
}

/** With no scene, the last picture stays, dimmed. */
export function setScene(next, startTime) {
  if (!shown || next?.secondsAFrame) time = startTime;
  scene = next;
  canvas.classList.toggle("stale", !scene);
  for (const id of ["play", "time", "clock"]) byId(id).hidden = scene?.isAnimated === false;
  redraw();
}

export function markPixel(pixel) {
  const marker = byId("marker");
  marker.hidden = !pixel;
  if (!pixel) return;
  marker.style.left = `${(100 * (pixel[0] + 0.5)) / canvas.width}%`;
  marker.style.top = `${(100 * (pixel[1] + 0.5)) / canvas.height}%`;
}

function pixelAt({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  const along = (share, count) => Math.min(Math.max(Math.floor(share * count), 0), count - 1);
  return [
    along((clientX - box.left) / box.width, canvas.width),
    along((clientY - box.top) / box.height, canvas.height),
  ];
}

function mouseAt(event) {
  const [x, y] = pixelAt(event);
  return [x, scene.mouse.isFlipped ? canvas.height - 1 - y : y];
}

canvas.onpointerdown = (down) => {
  if (!scene || down.button !== 0) return;
  let isDrag = false;
  // As on Shadertoy: where the pointer is, and where it went down, negated once it is up.
  const moveMouse = (event, sign) => {
    if (!scene?.mouse) return;
    const [x, y] = mouseAt(down);
    mouse = [...mouseAt(event), sign * x, -y];
    redraw();
  };
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    isDrag ||= Math.hypot(event.x - down.x, event.y - down.y) > CLICK_RADIUS;
    if (isDrag) moveMouse(event, 1);
  };
  canvas.onpointerup = (event) => {
    canvas.onpointermove = canvas.onpointerup = null;
    if (isDrag) moveMouse(event, -1);
    else events.clicked(pixelAt(down));
  };
};

byId("play").onclick = () => setPlaying(!isPlaying);
byId("mark-nan").oninput = redraw;
byId("time").oninput = ({ target }) => {
  time = target.valueAsNumber;
  setPlaying(false);
  redraw();
};
