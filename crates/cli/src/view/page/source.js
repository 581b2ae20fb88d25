// The sources, with their problems in place, their breakpoints and the line that is about to run.

import { byId, element, kept, shortName } from "./common.js";
import { lineMover } from "./lines.js";

// The browser lays out only the blocks that are in sight.
const LINES_A_BLOCK = 100;

const TOKEN = /\/\/.*|\/\*[^]*?\*\/|#\w+|[A-Za-z_]\w*|\.?\d[\w.]*|\n/g;
const KEYWORD = new RegExp(
  "^(#\\w+|if|else|for|while|do|switch|case|default|break|continue|return|discard|struct|const" +
    "|uniform|varying|in|out|inout|layout|precision|highp|mediump|lowp|true|false)$",
);
const TYPE =
  /^((void|bool|u?int|float|half|[biu]?vec|mat)(\d(x\d)?)?|sampler\w+|shader|colorFilter|blender)$/;

/** Its value has a `file`, a `line` and perhaps a `condition` for each. */
export const breakpoints = kept("breakpoints", []);

let texts = new Map();
// The text of each file that its places count their lines in. A file that is caught empty in the
// middle of a save, or that a broken shader no longer includes, keeps its last one.
const anchors = new Map();
let shown = { file: null, text: null };
let rows = [];
let notes = [];
let current = null;

function kindOf(token) {
  if (token.startsWith("/")) return "comment";
  if (/^[\d.]/.test(token)) return "number";
  if (KEYWORD.test(token)) return "keyword";
  return TYPE.test(token) ? "type" : null;
}

/** A `code` element for each line. */
function highlight(text) {
  const lines = [element("code")];
  let done = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const kind = kindOf(token);
    if (!kind && token !== "\n") continue;
    lines.at(-1).append(text.slice(done, index));
    token.split("\n").forEach((part, at) => {
      if (at > 0) lines.push(element("code"));
      if (part) lines.at(-1).append(element("span", { className: kind }, part));
    });
    done = index + token.length;
  }
  lines.at(-1).append(text.slice(done));
  return lines;
}

function makeRow(code, index) {
  const place = { file: shown.file, line: index + 1 };
  const isHere = ({ file, line }) => file === place.file && line === place.line;
  const number = element("span", { className: "line-number" }, place.line);
  const row = element("div", { className: "line" }, number, code);
  const show = () => {
    const own = breakpoints.value.find(isHere);
    row.classList.toggle("breakpoint", Boolean(own));
    row.classList.toggle("conditional", Boolean(own?.condition));
    number.title = own?.condition ?? "";
  };
  const set = (...own) => {
    breakpoints.value = [...breakpoints.value.filter((other) => !isHere(other)), ...own];
    breakpoints.save();
    show();
  };
  number.onclick = () => (breakpoints.value.some(isHere) ? set() : set(place));
  number.oncontextmenu = (event) => {
    event.preventDefault();
    const condition = prompt("Stop here if", number.title);
    if (condition) set({ ...place, condition });
  };
  show();
  return row;
}

function showFile(file) {
  const text = texts.get(file) ?? "";
  if (file === shown.file && text === shown.text) return;
  shown = { file, text };
  rows = highlight(text).map(makeRow);
  const blocks = [];
  for (let start = 0; start < rows.length; start += LINES_A_BLOCK) {
    const part = rows.slice(start, start + LINES_A_BLOCK);
    blocks.push(element("div", { className: rows.length > 1000 ? "block" : "" }, ...part));
  }
  byId("source").replaceChildren(...blocks);
  if (current?.file === file) rows[current.line - 1]?.classList.add("current");
  showNotes(notes);
}

function showFileButtons() {
  const buttons = [...texts.keys()].map((file) => {
    const hasError = notes.some((note) => note.file === file && note.severity === "error");
    const properties = { title: file, ariaPressed: file === shown.file };
    const button = element("button", properties, shortName(file));
    button.classList.toggle("error", hasError);
    button.onclick = () => showFile(file);
    return button;
  });
  byId("files").replaceChildren(...buttons);
  byId("files").hidden = texts.size < 2;
}

/** Takes new texts. The breakpoints, and any other `places`, follow their lines. */
export function setSources(sources, places) {
  texts = new Map(sources.map(({ name, text }) => [name, text.replace(/\r\n?/g, "\n").trimEnd()]));
  for (const [file, text] of texts) {
    const before = anchors.get(file) ?? text;
    if (text) anchors.set(file, text);
    if (!text || before === text) continue;
    const moved = lineMover(before, text);
    for (const place of [...breakpoints.value, ...places]) {
      if (place?.file === file) place.line = moved(place.line);
    }
  }
  breakpoints.save();
  showFile(texts.has(shown.file) ? shown.file : sources[0]?.name);
}

/** Puts each note under its line, in place of the earlier ones. */
export function showNotes(all) {
  notes = all;
  for (const old of byId("source").querySelectorAll(".note")) old.remove();
  for (const { file, line, severity, message, help } of notes.toReversed()) {
    if (file !== shown.file) continue;
    const text = help ? `${message}\n${help}` : message;
    rows[line - 1]?.after(element("div", { className: `note ${severity}` }, text));
  }
  showFileButtons();
}

export function reveal(place) {
  if (!texts.has(place?.file)) return;
  showFile(place.file);
  const row = rows[place.line - 1];
  if (!row) return;
  const [own, pane] = [row, byId("source")].map((part) => part.getBoundingClientRect());
  if (own.top < pane.top || own.bottom + 2 * own.height > pane.bottom) {
    byId("source").scrollTop += own.top - pane.top - pane.height / 2;
  }
}

export function markCurrent(place) {
  current = place;
  reveal(place);
  byId("source").querySelector(".current")?.classList.remove("current");
  if (place?.file === shown.file) rows[place.line - 1]?.classList.add("current");
}
