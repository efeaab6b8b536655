import { compareText } from "@postroom/shared/text";
import type { RoomActivity } from "../rules/room.js";
import type { ChatStorage, RoomQuery } from "../storage/storage.js";

/** As `ChatStorage.list`, under several prefixes. The names between them are never read. */
export async function listUnder(
  storage: ChatStorage,
  prefixes: readonly string[],
  query: Omit<RoomQuery, "prefix">,
): Promise<RoomActivity[]> {
  const lists = await Promise.all(outermost(prefixes).map((prefix) => storage.list({ ...query, prefix })));
  return lists
    .flat()
    .sort((a, b) => compareText(a.name, b.name))
    .slice(0, query.limit);
}

/** All that `ChatStorage.list` has, `limit` at a time. Only the last page is short, and it may be empty. */
export async function* roomPages(
  storage: ChatStorage,
  query: Omit<RoomQuery, "after">,
): AsyncGenerator<RoomActivity[], void> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: RoomActivity[] = await storage.list({ ...query, after });
    yield page;
    after = page[query.limit - 1]?.name;
  }
}

/** Prefixes that cover the same names, each name once. */
export function outermost(prefixes: readonly string[]): string[] {
  return [...new Set(prefixes)].filter(
    (one) => !prefixes.some((other) => other !== one && one.startsWith(other)),
  );
}

/** The prefixes of the names that both start with `wanted` and are granted. */
export function narrowed(wanted: string, granted: readonly string[]): string[] {
  return granted.some((prefix) => wanted.startsWith(prefix))
    ? [wanted]
    : granted.filter((prefix) => prefix.startsWith(wanted));
}
