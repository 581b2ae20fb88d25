// Follows a line through an edit of its file.

// A larger change is taken to have replaced all its lines.
const MOST_PAIRS = 4_000_000;

/** The pairs of indices at which two lists have their longest common subsequence. */
function commonItems(before, after) {
  if (before.length * after.length > MOST_PAIRS) return [];
  const lengths = [...before, null].map(() => new Uint16Array(after.length + 1));
  for (let old = before.length - 1; old >= 0; old--) {
    for (let now = after.length - 1; now >= 0; now--) {
      lengths[old][now] =
        before[old] === after[now]
          ? lengths[old + 1][now + 1] + 1
          : Math.max(lengths[old + 1][now], lengths[old][now + 1]);
    }
  }
  const pairs = [];
  for (let [old, now] = [0, 0]; old < before.length && now < after.length; ) {
    if (before[old] === after[now]) pairs.push([old++, now++]);
    else if (lengths[old + 1][now] >= lengths[old][now + 1]) old++;
    else now++;
  }
  return pairs;
}

/** Gives a function from a line's number in one text to its number in the next. */
export function lineMover(oldText, newText) {
  const [before, after] = [oldText, newText].map((text) => text.split("\n").map((l) => l.trim()));
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const middles = [before, after].map((lines) => lines.slice(head, lines.length - tail));
  const anchors = [[-1, -1], ...commonItems(...middles), middles.map((lines) => lines.length)];
  return (line) => {
    const old = line - 1 - head;
    if (old < 0) return line;
    // A line that was itself edited keeps its distance from the last one that was not.
    const at = anchors.findLastIndex(([own]) => own <= old);
    const [from, to] = anchors[at];
    const next = anchors[at + 1]?.[1] ?? Infinity;
    return Math.min(to + old - from, next) + head + 1;
  };
}
