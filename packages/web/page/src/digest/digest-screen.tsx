import type { VNode } from "preact";
import type { Board } from "../state/board.js";

export function DigestScreen(_: { board: Board }): VNode | null {
  return null;
}
