/**
 * Makes the sample of a release's backup: `npx tsx test/samples/chat-backup/make.ts BUILD NAME`, where BUILD is the
 * folder of that release. The sample "v1" is of commit e743faf. A sample is never remade.
 */

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { message, startChat } from "../../chat/support.js";
import { repoRoot, Scope } from "../../support/scope.js";
import { addFormat2, ERASING } from "../chat-format-2.js";

const [root, name] = process.argv.slice(2);
const scope = new Scope();
const { service, chat } = await startChat(scope, "embedded", ERASING, { root });

// This room needs no line of plane text 2, so that release writes it in version 1.
const room = "@zoë:example.org";
await chat.openRoom({ room });
for (const n of [1, 2, 3]) await chat.append(message(room, `${n}`, { idempotencyKey: `k${n}` }));
await chat.deleteMessage({ room, seq: 2 });
await chat.closeRoom({ room });
await addFormat2(scope, service);

const dir = join(repoRoot, "test/samples/chat-backup", name);
const words = ["chat", "backup", dir, "--address", service.address];
execFileSync(process.execPath, [join(root, "bin", "postroom.js"), ...words], { stdio: "inherit" });
await scope.close();
