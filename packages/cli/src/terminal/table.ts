import { printable } from "@postroom/shared/text";
import { print, printJson } from "./output.js";
import { paint } from "./style.js";

/** Each column's heading, and how to fill it. */
type Columns<Item> = Readonly<Record<string, (item: Item) => string | number>>;

/** Columns are sized for this many rows at a time, so a long list needs no more memory than a short one. */
const BLOCK_ROWS = 1000;

/** Prints a list as a table, or as one JSON value a line. */
export async function showTable<Item>(
  { json }: { readonly json?: boolean },
  items: AsyncIterable<Item> | Iterable<Item>,
  columns: Columns<Item>,
): Promise<void> {
  if (json) {
    for await (const item of items) await printJson(item);
    return;
  }
  const headings = Object.keys(columns);
  let rows: string[][] = [];
  for await (const item of items) {
    if (rows.length === BLOCK_ROWS) {
      await printBlock(headings, rows);
      rows = [];
    }
    rows.push(Object.values(columns).map((cell) => printable(String(cell(item)))));
  }
  await printBlock(headings, rows);
}

function printBlock(headings: string[], rows: string[][]): Promise<void> {
  const widths = headings.map((heading, column) =>
    Math.max(heading.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const line = (cells: string[]): string =>
    cells
      .map((cell, column) => (column === headings.length - 1 ? cell : cell.padEnd(widths[column] ?? 0)))
      .join("  ")
      .trimEnd();
  return print(paint("bold", line(headings)), ...rows.map(line));
}
