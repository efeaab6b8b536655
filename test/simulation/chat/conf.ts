import { join } from "node:path";
import { definition } from "@postroom/chat-store/definition";
import { configure } from "@postroom/server/configure";
import * as log from "../../chat/model-log.js";
import * as limits from "../../chat/model-room.js";
import { repoRoot } from "../../support/scope.js";

/** The shipped conf, with the model's limits. */
export const CONF = {
  ...configure(definition, join(repoRoot, "conf/chatstore.conf"), join(repoRoot, "conf/defaults")).conf,
  store_root: "/data/chat",
  allow_erase: true,
  room_bytes_cliff: limits.BYTES_CLIFF,
  room_msgs_cliff: limits.MSGS_CLIFF,
  badge_max: limits.BADGE_MAX,
  message_edits_max: log.EDITS_MAX,
  reaction_bodies_max: log.REACTION_BODIES_MAX,
  disk_retry_ms: 10,
  retention_interval_ms: 100,
};

/** Small sizes make checkpoints, evictions and page ends frequent. */
export function randomConf(random) {
  return {
    ...CONF,
    journal_bytes_max: random.pick([600, 4000, 100_000]),
    cache_bytes_max: random.pick([2048, 8000, 2 ** 20]),
    page_bytes_max: random.pick([300, 2 ** 20]),
  };
}
