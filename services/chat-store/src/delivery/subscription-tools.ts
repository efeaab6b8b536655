import type { ChatConf } from "../conf.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Frames } from "./frames.js";
import type { Hub } from "./hub.js";
import type { StateFrames } from "./state-frames.js";

/** What all subscriptions share. */
export interface SubscriptionTools {
  readonly conf: ChatConf;
  readonly storage: ChatStorage;
  readonly hub: Hub;
  readonly frames: Frames;
  readonly stateFrames: StateFrames;
  /** The rooms that open inboxes follow, added up. */
  readonly followed: { rooms: number };
}
