import type { ChatConf } from "../conf.js";
import type { SignalBus } from "../signals/signal.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Era } from "./era.js";
import type { Hub } from "./hub.js";

/** What a subscription, an inbox or a worker of the feed reads with. */
export interface DeliveryTools {
  readonly conf: ChatConf;
  readonly storage: ChatStorage;
  readonly hub: Hub;
  /** The one that the call began in. */
  readonly era: Era;
}

/** Subscriptions and inboxes get signals too. */
export interface SubscriptionTools extends DeliveryTools {
  readonly signals: SignalBus;
}
