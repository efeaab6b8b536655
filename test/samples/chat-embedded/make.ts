/**
 * Makes the sample of the current embedded format: `npx tsx test/samples/chat-embedded/make.ts`.
 * Run it once for each new version of the format. The sample of a released version is never remade.
 */

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { CHAT_FORMAT } from "@postroom/chat-store/storage/format";
import { exportText, message, startChat } from "../../chat/support.js";
import { range } from "../../support/range.js";
import { repoRoot, Scope } from "../../support/scope.js";
import { addFormat2, ERASING } from "../chat-format-2.js";

const folder = join(repoRoot, "test/samples/chat-embedded", `v${CHAT_FORMAT.version}`);
mkdirSync(folder);
const scope = new Scope();
const { service, chat } = await startChat(scope, "embedded", ERASING);
const room = "@zoë:example.org";
await chat.openRoom({ room });

// The first two rounds end up in LMDB, and the last stays in the journal.
for (const [round, keyPrefix] of ["m", "a", "z"].entries()) {
  for (const n of range(1, 3)) {
    await chat.append(
      message(room, range(0, 255).slice(n * round), { kind: n, idempotencyKey: `${keyPrefix}${n}` }),
    );
  }
  await chat.joinRoom({ room, member: `member|${round}` });
  await chat.ack({ room, member: "bob", deliveredSeq: 3 * round + 2, readSeq: round });
  await chat.deleteMessage({ room, seq: 2 * round + 1 });
  if (round === 1) await addFormat2(scope, service);
  if (round < 2) await service.restart("SIGTERM");
}
await chat.closeRoom({ room });
writeFileSync(join(folder, "expected-plane.txt"), await exportText(chat, room));

await service.child.kill("SIGKILL");
const { store_root } = service.rows;
for (const name of readdirSync(store_root).filter((file) => /^(store\.mdb|journal-\d+)$/.test(file))) {
  writeFileSync(join(folder, `${name}.gz`), gzipSync(readFileSync(join(store_root, name))));
}
await scope.close();
