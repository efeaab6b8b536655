import { HIDDEN_MARK, PAST_HIDDEN } from "../../hidden-name.js";

/** No name holds it, so a message's mentions travel as one text. */
export const NAME_SEPARATOR = "\n";

/** As `hiddenName` makes it. */
export function hidden(name: string): string {
  return `(chr(${HIDDEN_MARK.charCodeAt(0)}) || encode(sha256(convert_to(${name}, 'UTF8')), 'hex'))`;
}

export function isNotHidden(name: string): string {
  return `${name} > chr(${PAST_HIDDEN.charCodeAt(0)}) COLLATE "C"`;
}

/** The row of `rooms` that has a name, or else the marker that had it. The hash is made only if it is needed. */
export function rowNamed(name: string, columns = "*", locking = ""): string {
  const row = (value: string): string =>
    `SELECT * FROM (SELECT ${columns} FROM rooms WHERE name = ${value} ${locking}) one`;
  return `(${row(name)} UNION ALL ${row(hidden(name))} LIMIT 1)`;
}
