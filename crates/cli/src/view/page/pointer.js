// The pointer and the keys on the picture: the shader's mouse, or the picking of a pixel.

import { byId } from "./common.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const canvas = byId("picture");

/** Set by the page: `moved()` and `picked(pixel)`. */
export const events = {};

let hasMouse = false;
let isPicking = false;
let cursor = null;
let mouse = { hover: null, drag: null, isDown: false };
// A press waits here for its frame, so that even the quickest click reaches the shader.
let press = null;

/** The mouse for the next frame. */
export function takeMouse() {
  const taken = press ?? mouse;
  if (press) events.moved();
  press = null;
  return taken;
}

export function setPicking(wanted) {
  isPicking = wanted;
  byId("pick").ariaPressed = wanted;
  canvas.classList.toggle("picking", isPicking || !hasMouse);
}

/** A shader with no mouse leaves every click for picking. */
export function setHasMouse(has) {
  hasMouse = has;
  setPicking(isPicking);
}

export function markPixel(pixel) {
  const marker = byId("marker");
  cursor = pixel;
  marker.hidden = !pixel;
  if (!pixel) return;
  marker.style.left = `${(100 * (pixel[0] + 0.5)) / canvas.width}%`;
  marker.style.top = `${(100 * (pixel[1] + 0.5)) / canvas.height}%`;
}

const within = (pixel) =>
  [canvas.width, canvas.height].map((side, axis) =>
    Math.min(Math.max(Math.floor(pixel[axis]), 0), side - 1),
  );

const centre = () => within([canvas.width / 2, canvas.height / 2]);

function pixelAt({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  return within([
    ((clientX - box.left) / box.width) * canvas.width,
    ((clientY - box.top) / box.height) * canvas.height,
  ]);
}

function change(parts) {
  mouse = { ...mouse, ...parts };
  events.moved();
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  const at = pixelAt(event);
  if (isPicking || !hasMouse || event.shiftKey) return events.picked(at);
  canvas.setPointerCapture(event.pointerId);
  const down = { hover: at, drag: [at, at], isDown: true };
  press = { ...down, isPressed: true };
  change(down);
};

canvas.onpointermove = (event) => {
  if (!hasMouse || isPicking) return;
  const at = pixelAt(event);
  change(mouse.isDown ? { hover: at, drag: [at, mouse.drag[1]] } : { hover: at });
};

canvas.onpointerup = canvas.onpointercancel = () => {
  if (mouse.isDown) change({ isDown: false });
};

canvas.onkeydown = (event) => {
  const way = ARROWS[event.key];
  if (!way && event.key !== "Enter") return;
  event.preventDefault();
  const from = cursor ?? centre();
  if (!way) return events.picked(from);
  markPixel(within(from.map((own, axis) => own + way[axis] * (event.shiftKey ? 10 : 1))));
};

byId("pick").onclick = () => {
  setPicking(!isPicking);
  if (!isPicking) return;
  markPixel(cursor ?? centre());
  canvas.focus();
};
