import type { BoardClient } from "@postroom/client";
import type { WebConf } from "../conf.js";
import type { DigestCalls } from "../protocol/digest.js";
import type { Handlers } from "./handler.js";

export function digestCalls(_conf: WebConf): Handlers<BoardClient, DigestCalls> {
  return {};
}
