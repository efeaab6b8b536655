// A table of the benchmark is a caption, a header, and rows of text whose first cell names the work.

/** A column that no row fills is left out, and so is a work's name after its first row. */
export function markdown({ caption, header, rows }) {
  const isFilled = (_, column) => rows.some((cells) => cells[column] !== "");
  const line = (cells) => `| ${cells.filter(isFilled).join(" | ")} |`;
  const body = rows.map(([work, ...rest], index) => [work === rows[index - 1]?.[0] ? "" : work, ...rest]);
  return `${caption}\n\n${[header, header.map(() => "---"), ...body].map(line).join("\n")}`;
}

/** Keeps the named columns, and leaves out each row whose work or second cell matches `without`. */
export function excerpt({ caption, header, rows }, { columns, without }) {
  const kept = (cells) => cells.filter((_, column) => columns.includes(header[column]));
  const isShown = ([work, figure]) => !without?.test(`${work} ${figure}`);
  return { caption, header: kept(header), rows: rows.filter(isShown).map(kept) };
}
