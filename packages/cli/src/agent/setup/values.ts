/** The keys and indexes that lead to a value in a settings file. */
export type Path = readonly (string | number)[];

/** The fields of a parsed value, or none if it is not an object. */
export function fieldsOf(value: unknown): Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

/** The items of a parsed value, or none if it is not a list. */
export function itemsOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => fieldsOf(value)[step], root);
}
