import type { StoredWithHeaders } from "@postroom/broker/jetstream/reads";
import { decodeName, encodeName } from "./subjects.js";

const HEADER = "Postroom-For";

/**
 * The record that a page was written for: the one that is to follow the room's record at the log's seq `previous`.
 * Once the room has any later record, the page is either in the room's tree or can never get there.
 */
export interface PageOwner {
  readonly room: string;
  readonly previous: number;
}

export function ownerHeaders({ room, previous }: PageOwner): Record<string, string> {
  return { [HEADER]: `${encodeName(room)} ${previous}` };
}

/** Undefined for a page of format 1. */
export function ownerOf(page: StoredWithHeaders): PageOwner | undefined {
  const [room, previous] = page.header(HEADER)?.split(" ") ?? [];
  return previous === undefined ? undefined : { room: decodeName(room), previous: Number(previous) };
}
