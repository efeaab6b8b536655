import { ChatStoreService } from "@postroom/contracts/chat";
import { CARRIES_CALLS, routesOf } from "@postroom/server/rpc/handlers";
import type { Host, OpenService, ServiceDefinition } from "@postroom/server/service";
import { type ChatConf, CONF_FILE, chatConflicts, chatRows, ENV_PREFIX } from "./conf.js";
import { Hub } from "./delivery/hub.js";
import { SubscriptionRunner } from "./delivery/subscriptions/subscription-runner.js";
import { MemberEraser } from "./erase/member-eraser.js";
import { Retention } from "./erase/retention.js";
import { Feed } from "./feed/feed.js";
import { guardAgainstHalfMoved } from "./migrate/migration-record.js";
import { adminHandlers } from "./rpc/admin-handlers.js";
import { appendHandlers } from "./rpc/append-handlers.js";
import { badgeHandlers } from "./rpc/badge-handlers.js";
import { compactHandler } from "./rpc/compact-handler.js";
import type { Context } from "./rpc/context.js";
import { conversationHandlers } from "./rpc/conversation-handlers.js";
import { deliveryHandlers } from "./rpc/delivery-handlers.js";
import { deviceHandlers } from "./rpc/device-handlers.js";
import { erasureHandlers } from "./rpc/erasure-handlers.js";
import { exportMemberHandler } from "./rpc/export-member-handler.js";
import { feedHandlers } from "./rpc/feed-handlers.js";
import { historyHandlers } from "./rpc/history-handlers.js";
import { memberHandlers } from "./rpc/member-handlers.js";
import { roomHandlers } from "./rpc/room-handlers.js";
import { signalHandlers } from "./rpc/signal-handlers.js";
import { openBus } from "./signals/open-bus.js";
import { openStorage } from "./storage/open-storage.js";
import { restoreNoteIn } from "./transfer/restore-note.js";
import { Departures } from "./write/departures.js";
import { Devices } from "./write/devices.js";
import { Records } from "./write/records.js";
import { Writer } from "./write/writer.js";

export const definition: ServiceDefinition<typeof chatRows> = {
  name: "chat-store",
  service: ChatStoreService,
  confFile: CONF_FILE,
  envPrefix: ENV_PREFIX,
  rows: chatRows,
  conflicts: chatConflicts,

  async open(conf: ChatConf, host: Host): Promise<OpenService> {
    const hub = new Hub(conf);
    const storage = await openStorage(conf, host, hub);
    const closing = new AbortController();
    await guardAgainstHalfMoved(storage, host, closing.signal);
    const signals = await openBus(storage, conf, host, hub);
    const records = new Records(storage.records, conf);
    const writer = new Writer(storage, conf, host);
    const devices = new Devices(records, conf);
    const departures = new Departures(storage, records, conf);
    const memberEraser = new MemberEraser(
      { storage, writer, conf },
      records,
      [devices, departures],
      host.log,
    );
    const retention = new Retention(storage, writer, conf, host);
    const context: Context = {
      conf,
      host,
      storage,
      hub,
      writer,
      devices,
      departures,
      memberEraser,
      feed: new Feed(storage, records, hub, conf, host),
      signals,
      subscriptions: new SubscriptionRunner({ storage, hub, conf, signals }, departures, host),
    };
    return {
      routes: routesOf(ChatStoreService, {
        ...roomHandlers(context),
        ...appendHandlers(context),
        callStream: CARRIES_CALLS,
        ...historyHandlers(context),
        ...deliveryHandlers(context),
        ...feedHandlers(context),
        ...memberHandlers(context),
        ...adminHandlers(context),
        ...erasureHandlers(context),
        ...conversationHandlers(context),
        ...compactHandler(context),
        ...exportMemberHandler(context),
        ...deviceHandlers(context),
        ...signalHandlers(context),
        ...badgeHandlers(context),
      }),
      restoreNote: restoreNoteIn(records),
      async close() {
        closing.abort();
        await retention.close();
        await memberEraser.close();
        await context.feed.close();
        await signals.close();
        await records.settled();
        await storage.close();
      },
    };
  },
};
