// What is stored may have been written by another release, or by hand.

/** What the page needs of an item of each stored list. */
const ITEMS = new Map<string, unknown>([
  ["drafts", { session: "", place: "", label: "", to: {}, text: "", outbox: [] }],
  ["task-drafts", { session: "", title: "", text: "" }],
  ["task-changes", { session: "", action: "", task: { id: "" }, note: "" }],
  ["dismissed", ""],
]);

/** `fallback` unless the value is shaped like it. A list loses only the items that are unfit. */
export function fitted<T>(key: string, value: unknown, fallback: T): T {
  if (!isShapedLike(value, fallback)) return fallback;
  return (Array.isArray(value) ? value.filter((item) => isShapedLike(item, ITEMS.get(key))) : value) as T;
}

function isShapedLike(value: unknown, model: unknown): boolean {
  if (model === undefined || model === null) return value !== null;
  if (value === null || typeof value !== typeof model) return false;
  if (Array.isArray(value) || Array.isArray(model)) return Array.isArray(value) && Array.isArray(model);
  const fields = value as Record<string, unknown>;
  return (
    typeof model !== "object" ||
    Object.entries(model).every(([field, part]) => isShapedLike(fields[field], part))
  );
}
