// Joins the parts of the page, and keeps it up to date with the files.

import { Stopped, ask, byId } from "./common.js";
import { showUniforms } from "./controls.js";
import * as picture from "./picture.js";
import * as pointer from "./pointer.js";
import * as problems from "./problems.js";
import { reveal, setSources } from "./source.js";
import * as stepper from "./stepper.js";

const POLL_MILLISECONDS = 100;

let version = null;
// The settings that the open trace was made with, and those that the faults hold for.
let tracedWith = null;
let searchedWith = null;

const fail = (failure) => failure instanceof Stopped || problems.update({ failure, busy: null });

/** What the picture was drawn with, but for where the pointer only hovers. */
function shownSettings() {
  const { time, uniforms, mouse } = picture.shown;
  return JSON.stringify([time, uniforms, mouse.drag]);
}

async function trace(subject, options) {
  await picture.pause();
  if (!picture.shown) return;
  tracedWith = shownSettings();
  await stepper.trace(subject, picture.shown, options);
}

async function findFaults() {
  await picture.pause();
  problems.update({ busy: "Searching" });
  const found = await ask("/faults", picture.shown);
  searchedWith = shownSettings();
  const faults = found.map((fault, number) => {
    const when = fault.pass ? ` of ${fault.pass}, first in frame ${fault.frame}` : "";
    const message = `${fault.expression} ${fault.problem}, in ${fault.count} of the pixels${when}`;
    return { ...fault, number, severity: "fault", message };
  });
  problems.update({ faults, busy: null });
  reveal(faults[0]);
}

problems.events.faultChosen = async ({ pixel, pass, child, time, number }) => {
  if (time !== null && Math.abs(time - picture.shown.time) > 1e-6) {
    // The list holds for this earlier frame too.
    searchedWith = null;
    stepper.close();
    await picture.seek(time);
    searchedWith = shownSettings();
  }
  await trace({ pixel, pass, child }, { fault: number });
};

function adopt(files) {
  tracedWith = searchedWith = null;
  document.title = `${files.file} · Shadelane`;
  byId("file").textContent = files.file;
  if (files.scene) {
    showUniforms(files.scene.uniforms, picture.renew);
    stepper.setPasses(files.scene.passes);
    pointer.setHasMouse(files.scene.hasMouse);
  }
  byId("stepper").inert = !files.scene;
  setSources(files.sources, [stepper.place]);
  problems.update({ files, faults: [], failure: null, busy: null, isOffline: false });
  reveal(files.problems.find(({ severity }) => severity === "error"));
  picture.setScene(files.scene, files.startTime);
}

async function poll() {
  const next = await ask("/state", { version }).catch(() => {
    version = null;
    problems.update({ isOffline: true });
  });
  setTimeout(poll, POLL_MILLISECONDS);
  if (!next) return;
  version = next.version;
  stepper.setVersion(version);
  adopt(next.files);
}

pointer.events.moved = picture.redraw;
pointer.events.picked = (pixel) => trace({ pixel, pass: stepper.traced?.pass });
stepper.events.passChosen = (pass) => trace({ pixel: stepper.traced.pixel, pass });
picture.events.failed = stepper.events.failed = fail;
picture.events.busy = (busy) => problems.update({ busy });
picture.events.drawn = (nanCount) => {
  byId("nan").hidden = nanCount === 0;
  byId("nan-count").textContent = `NaN in ${nanCount.toLocaleString("en")} of the pixels`;
  const areStale = searchedWith !== null && searchedWith !== shownSettings();
  problems.update({ failure: null, ...(areStale && { faults: [] }) });
  // An open trace follows the picture through a save or a change of uniforms.
  const isOutdated = stepper.traced && tracedWith !== shownSettings();
  if (isOutdated && !picture.isPlaying) trace(stepper.traced, { returns: true });
};

byId("find-nan").onclick = () => findFaults().catch(fail);
byId("play").addEventListener("click", () => picture.isPlaying && stepper.close());

document.onkeydown = (event) => {
  const isTyping = event.target.matches("input[type=number], input[type=text]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    stepper.close();
    pointer.setPicking(false);
  }
  // These have a use of their own for Space, and a slider has none.
  const usesSpace = event.target.matches("button, select, [type=checkbox], [type=color]");
  if (event.key === " " && !usesSpace) {
    event.preventDefault();
    byId("play").click();
  }
  const buttons = [...document.querySelectorAll("[data-key]")];
  buttons.find((button) => button.dataset.key === event.key)?.click();
};

poll();
