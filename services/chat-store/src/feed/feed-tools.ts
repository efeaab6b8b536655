import type { ChatConf } from "../conf.js";
import type { Hub } from "../delivery/hub.js";
import type { ChatStorage } from "../storage/storage.js";
import type { NodeCache } from "./bookmark-tree.js";
import type { Directory } from "./directory.js";
import type { Records } from "./records.js";
import type { Relay } from "./relay.js";

/** What all the groups of one replica share. */
export interface FeedTools {
  readonly conf: ChatConf;
  readonly storage: ChatStorage;
  readonly hub: Hub;
  readonly records: Records;
  readonly directory: Directory;
  readonly nodes: NodeCache;
  /** The id of this process. */
  readonly replica: string;
  /** Absent on a back end that one process has to itself. */
  readonly relay: Relay | undefined;
}
