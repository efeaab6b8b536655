import type { ChatConf } from "../conf.js";
import type { Hub } from "../delivery/hub.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Records } from "../write/records.js";
import type { Directory } from "./directory.js";

/** What all the groups of one replica share. */
export interface FeedTools {
  readonly conf: ChatConf;
  readonly storage: ChatStorage;
  readonly hub: Hub;
  readonly records: Records;
  readonly directory: Directory;
  /** The id of this process. */
  readonly replica: string;
}
