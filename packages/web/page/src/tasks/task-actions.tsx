import type { NeedyTask } from "@postroom/web/protocol/stream";
import type { VNode } from "preact";
import type { Board } from "../state/board.js";

export function TaskActions(_: { board: Board; task: NeedyTask }): VNode | null {
  return null;
}
