// The source, with its problems in place, its breakpoints and the line that is about to run.

import { byId, element } from "./common.js";

// The browser lays out only the blocks that are in sight.
const LINES_A_BLOCK = 100;

const TOKEN = /\/\/.*|\/\*[^]*?\*\/|#\w+|[A-Za-z_]\w*|\.?\d[\w.]*|\n/g;
const KEYWORD = new RegExp(
  "^(#\\w+|if|else|for|while|do|switch|case|default|break|continue|return|discard|struct|const" +
    "|uniform|varying|in|out|inout|layout|precision|highp|mediump|lowp|true|false)$",
);
const TYPE =
  /^((void|bool|u?int|float|half|[biu]?vec|mat)(\d(x\d)?)?|sampler\w+|shader|colorFilter|blender)$/;

export const breakpoints = new Set();
let rows = [];
let shownText = null;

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
  const line = index + 1;
  const number = element("span", { className: "line-number" }, line);
  const row = element("div", { className: "line" }, number, code);
  row.classList.toggle("breakpoint", breakpoints.has(line));
  number.onclick = () => {
    if (row.classList.toggle("breakpoint")) breakpoints.add(line);
    else breakpoints.delete(line);
  };
  return row;
}

export function showSource(anyText) {
  const text = anyText.replace(/\r\n?/g, "\n").trimEnd();
  if (text === shownText) return;
  shownText = text;
  rows = highlight(text).map(makeRow);
  const blocks = [];
  for (let start = 0; start < rows.length; start += LINES_A_BLOCK) {
    const part = rows.slice(start, start + LINES_A_BLOCK);
    blocks.push(element("div", { className: rows.length > 1000 ? "block" : "" }, ...part));
  }
  byId("source").replaceChildren(...blocks);
}

/** Puts each note under its line, in place of the earlier ones. */
export function showNotes(notes) {
  for (const old of byId("source").querySelectorAll(".note")) old.remove();
  for (const { line, severity, message, help } of notes.toReversed()) {
    const text = help ? `${message}\n${help}` : message;
    rows[line - 1]?.after(element("div", { className: `note ${severity}` }, text));
  }
}

export function reveal(line) {
  const row = rows[line - 1];
  if (!row) return;
  const [own, pane] = [row, byId("source")].map((part) => part.getBoundingClientRect());
  if (own.top < pane.top || own.bottom + 2 * own.height > pane.bottom) {
    row.scrollIntoView({ block: "center" });
  }
}

export function markCurrent(line) {
  byId("source").querySelector(".current")?.classList.remove("current");
  rows[line - 1]?.classList.add("current");
  reveal(line);
}
