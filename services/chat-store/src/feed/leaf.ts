import { type Bookmark, further, pack, unpack } from "./bookmark.js";

/**
 * The bookmarks of a few hundred rooms, as one text that is searched and never parsed whole. Each room adds a
 * newline, its name, a tab and its numbers. No name holds a control character.
 */
export type Leaf = string;
export type Entry = readonly [room: string, bookmark: Bookmark];

export function bookmarkIn(leaf: Leaf, room: string): Bookmark | undefined {
  const span = numbersOf(leaf, room);
  return span && parse(leaf.slice(...span));
}

/** The leaf with each entry that is new to it, or further than its own. No two entries may be of one room. */
export function movedOn(leaf: Leaf, entries: readonly Entry[]): Leaf {
  const edits: Array<{ start: number; end: number; text: string }> = [];
  for (const [room, bookmark] of entries) {
    const span = numbersOf(leaf, room);
    if (!span) edits.push({ start: leaf.length, end: leaf.length, text: `\n${room}\t${pack(bookmark)}` });
    else if (further(parse(leaf.slice(...span)), bookmark) === bookmark)
      edits.push({ start: span[0], end: span[1], text: `${pack(bookmark)}` });
  }
  let [moved, at] = ["", 0];
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start)) {
    moved += leaf.slice(at, start) + text;
    at = end;
  }
  return moved + leaf.slice(at);
}

export function entriesOf(leaf: Leaf): Entry[] {
  return leaf
    .split("\n")
    .slice(1)
    .map((line) => {
      const [room = "", numbers = ""] = line.split("\t");
      return [room, parse(numbers)];
    });
}

function numbersOf(leaf: Leaf, room: string): [start: number, end: number] | undefined {
  const label = `\n${room}\t`;
  const at = leaf.indexOf(label);
  if (at < 0) return undefined;
  const end = leaf.indexOf("\n", at + label.length);
  return [at + label.length, end < 0 ? leaf.length : end];
}

function parse(numbers: string): Bookmark {
  return unpack(numbers.split(",").map(Number));
}
