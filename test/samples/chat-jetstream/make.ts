/**
 * Makes the sample of the current JetStream format: `npx tsx test/samples/chat-jetstream/make.ts`.
 * Run it once for each new version of the format. The sample of a released version is never remade.
 */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { CHAT_FORMAT } from "@postroom/chat-store/storage/format";
import { exportText, message, startChat } from "../../chat/support.js";
import { all } from "../../client/support.js";
import { managerOf } from "../../cluster/support.js";
import { range } from "../../support/range.js";
import { repoRoot, Scope } from "../../support/scope.js";
import { addFormat2, ERASING } from "../chat-format-2.js";

const folder = join(repoRoot, "test/samples/chat-jetstream", `v${CHAT_FORMAT.version}`);
mkdirSync(folder);
const scope = new Scope();
const { broker, service, chat } = await startChat(scope, "jetstream", ERASING);
await addFormat2(scope, service);
const room = "@zoë:example.org";
const sender = "alice".padEnd(250, ".");
await chat.openRoom({ room });

// Two checkpoints leave a tree of two levels, with keys both in and out of order. The rest stays in records.
for (const [round, keyPrefix] of ["m", "a", "z"].entries()) {
  await chat.joinRoom({ room, member: `member|${round}` });
  for (const n of range(1, 25)) {
    const idempotencyKey = `${keyPrefix}${n}`.padEnd(250, ".");
    await chat.append(message(room, [0, 255, n, round], { kind: 1 + (n % 6), sender, idempotencyKey }));
  }
  await chat.ack({ room, member: "bob", deliveredSeq: 25 * round + 2, readSeq: round });
  await chat.deleteMessage({ room, seq: 25 * round + 1 });
}
await chat.closeRoom({ room });
writeFileSync(join(folder, "expected-plane.txt.gz"), gzipSync(await exportText(chat, room)));
await service.child.kill();

// Records and pages name each other by stream seq, so the dump keeps the seqs and their gaps.
const { streams } = await managerOf(broker);
const dump = [];
for (const { config, state } of await all(streams.list())) {
  const unlessDeleted = (error) => (error.code === "404" ? [] : Promise.reject(error));
  const reads = range(1, state.last_seq).map((seq) =>
    streams.getMessage(config.name, { seq }).catch(unlessDeleted),
  );
  const stored = (await Promise.all(reads)).flat();
  const messages = stored.map(({ seq, subject, header, data }) => ({
    seq,
    subject,
    headers: Object.fromEntries(
      header
        .keys()
        .filter((key) => !key.startsWith("Nats-"))
        .map((key) => [key, header.values(key)]),
    ),
    data: Buffer.from(data).toString("base64"),
  }));
  dump.push({ config, messages, lastSeq: state.last_seq });
}
writeFileSync(join(folder, "streams.json.gz"), gzipSync(JSON.stringify(dump)));
await scope.close();
