import type { DeliveryTools } from "../delivery/delivery-tools.js";
import type { Records } from "../write/records.js";
import type { GroupList } from "./groups/group-list.js";

/** What a call of the feed works with. */
export interface FeedTools extends DeliveryTools {
  readonly records: Records;
  readonly groups: GroupList;
  /** The id of this process. */
  readonly replica: string;
}
