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
      await print(...tableLines(headings, rows));
      rows = [];
    }
    rows.push(Object.values(columns).map((cell) => printable(String(cell(item)))));
  }
  await print(...tableLines(headings, rows));
}

/** The cells must be printable. One that is wider than `widthMax` pushes its own line along instead of widening all. */
export function tableLines(
  headings: string[],
  rows: string[][],
  widthOf = (cell: string) => cell.length,
  widthMax = Infinity,
): string[] {
  const widths = headings.map((_, column) =>
    [headings, ...rows].reduce((width, cells) => {
      const own = widthOf(cells[column] ?? "");
      return own > widthMax ? width : Math.max(width, own);
    }, 0),
  );
  const line = (cells: string[]): string =>
    cells
      .map((cell, column) =>
        column === headings.length - 1
          ? cell
          : cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell))),
      )
      .join("  ")
      .trimEnd();
  return [paint("bold", line(headings)), ...rows.map(line)];
}
