import type { BoardClient } from "../board/board-client.js";
import type { Agent, Claim } from "../board/types.js";
import type { CallOptions } from "../options.js";

/** With the server's clock, against which to tell ages. */
export type Listed<Item> = Item & { readonly nowMs: number };

const PAGE_SIZE = 1000;

export function allAgents(board: BoardClient, session: string, call: CallOptions): Promise<Listed<Agent>[]> {
  return arrayOf(board.listAgents({ session, pageSize: PAGE_SIZE }, call));
}

export function allClaims(board: BoardClient, session: string, call: CallOptions): Promise<Listed<Claim>[]> {
  return arrayOf(board.listClaims({ session, pageSize: PAGE_SIZE }, call));
}

export async function arrayOf<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const array: Item[] = [];
  for await (const item of items) array.push(item);
  return array;
}
