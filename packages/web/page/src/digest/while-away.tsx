import type { VNode } from "preact";
import type { Board } from "../state/board.js";

export function WhileAway(_: { board: Board }): VNode | null {
  return null;
}
