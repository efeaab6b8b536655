import type { ChatStoreService } from "@postroom/contracts/chat";
import type { Level } from "@postroom/server/access/grant";
import type { Access, Handlers } from "@postroom/server/rpc/handlers";
import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import type { Hub } from "../delivery/hub.js";
import type { SubscriptionRunner } from "../delivery/subscriptions/subscription-runner.js";
import type { MemberEraser } from "../erase/member-eraser.js";
import type { Feed } from "../feed/feed.js";
import type { SignalBus } from "../signals/signal.js";
import { rereading } from "../storage/outdated-view.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Departures } from "../write/departures.js";
import type { Devices } from "../write/devices.js";
import type { Writer } from "../write/writer.js";

/** What the handlers work with. */
export interface Context {
  readonly conf: ChatConf;
  readonly host: Host;
  readonly storage: ChatStorage;
  readonly hub: Hub;
  readonly writer: Writer;
  readonly devices: Devices;
  readonly departures: Departures;
  readonly memberEraser: MemberEraser;
  readonly feed: Feed;
  readonly signals: SignalBus;
  readonly subscriptions: SubscriptionRunner;
}

type All = Handlers<typeof ChatStoreService>;
export type ChatHandlers<Name extends keyof All> = Pick<All, Name>;

/** A handler that only reads. If a trim or a destroy cuts into it, it starts again. */
export function reading<Request, Call, Reply>(
  handle: (request: Request, call: Call) => Promise<Reply>,
): (request: Request, call: Call) => Promise<Reply> {
  return (request, call) => rereading(() => handle(request, call));
}

/** The rule for a call that is about one room. */
export function inRoom(level: Level): Access<{ readonly room: string }> {
  return { level, scope: ({ room }) => room };
}
