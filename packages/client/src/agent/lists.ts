import type { BoardClient } from "../board/board-client.js";
import type { Agent, Claim } from "../board/types.js";
import type { CallOptions } from "../options.js";

/** With the server's clock, against which to tell ages. */
export type Listed<Item> = Item & { readonly nowMs: number };

/** A session, and the way to it. */
export interface OnBoard {
  readonly board: BoardClient;
  readonly session: string;
  readonly call: CallOptions;
}

/** For a list that is read whole. */
export const PAGE_SIZE = 1000;

export function allAgents({ board, session, call }: OnBoard): Promise<Listed<Agent>[]> {
  return arrayOf(board.listAgents({ session, pageSize: PAGE_SIZE }, call));
}

export function allClaims({ board, session, call }: OnBoard): Promise<Listed<Claim>[]> {
  return arrayOf(board.listClaims({ session, pageSize: PAGE_SIZE }, call));
}

export async function arrayOf<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const array: Item[] = [];
  for await (const item of items) array.push(item);
  return array;
}
