import type { BoardClient } from "@postroom/client";
import type { WebConf } from "../conf.js";
import type { TaskCalls } from "../protocol/tasks.js";
import type { Handlers } from "./handler.js";

export function taskCalls(_conf: WebConf): Handlers<BoardClient, TaskCalls> {
  return {};
}
