import { ChatClient } from "postroom";
import { startNats } from "../../support/nats-server.js";
import { startService } from "../../support/service.js";
import { drive } from "../measure.js";

export function chatClient(scope, address) {
  const chat = new ChatClient({ address });
  scope.defer(() => chat.close());
  return chat;
}

/** chat-store with the shipped conf, through the public client. */
export async function startPostroom(scope, { onJetStream = false, ...options } = {}) {
  const broker = onJetStream ? await startNats(scope) : undefined;
  const service = await startService(
    scope,
    "chat-store",
    broker ? { store: "jetstream", nats_url: broker.url } : {},
    options,
  );
  const chat = chatClient(scope, service.address);
  return {
    service,
    chat,
    children: broker ? [service.child, broker.child] : [service.child],
    dir: broker?.storeDir ?? service.rows.store_root,
    open: (rooms) => drive({ inFlight: 100, count: rooms.length }, (n) => chat.openRoom({ room: rooms[n] })),
    append: (room, body) => chat.append({ room, kind: 1, sender: "alice", body }),
    ack: (receipt) => chat.ack(receipt),
    readSeq: async ({ room, member }) => (await chat.ack({ room, member })).cursor.readSeq,
    newest: async (room, limit) =>
      (await chat.fetch({ room, limit, newestFirst: true })).messages.map(({ body }) => body),
    async read(room, _count, member = "bob") {
      const returning = new ChatClient({ address: service.address });
      const bodies = [];
      for await (const event of returning.subscribe({ room, member })) {
        if (event.type === "caught_up") break;
        bodies.push(event.body);
      }
      await returning.close();
      return bodies;
    },
  };
}
