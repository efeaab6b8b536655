import { expect } from "vitest";
import { filledRoom, startChat } from "../chat/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { groupNamed, startWorker } from "./support.js";

test("a call of the feed whose first write has landed is not answered STORE_UNAVAILABLE", async ({
  scope,
}) => {
  const { database, chat } = await startChat(scope, "postgres", PATIENT);
  await filledRoom(chat, "r", 1);
  const worker = await startWorker(chat, { group: "g" }).caughtUp();
  await worker.leave();
  // A commit's bookmarks and the list of groups can be written, and nothing that comes after them.
  await database.query(`
    create function public.fail() returns trigger language plpgsql as 'begin raise exception ''broken''; end';
    create trigger writes before insert or update on postroom.records
      for each row when (new.key ~ '/(worker/|slots)') execute function public.fail();
    create trigger removals before delete on postroom.records for each row execute function public.fail()`);
  const restoreGroup = () => {
    const stream = chat.importGroup();
    stream.end({ group: "new", restore: true, facts: { createdMs: 1 } });
    return stream.response;
  };
  const writes = {
    CommitPosition: [worker.commit, async () => (await groupNamed(chat, "g")).lag === 0],
    Consume: [() => startWorker(chat, { group: "new" }).ended, () => groupNamed(chat, "new")],
    DeleteGroup: [() => chat.deleteGroup({ group: "g" }), async () => !(await groupNamed(chat, "g"))],
    ImportGroup: [restoreGroup, async () => (await groupNamed(chat, "new")).createdMs === 1],
  };

  const reasons = {};
  for (const [name, [write, landed]] of Object.entries(writes)) {
    reasons[name] = (await write().catch((error) => error)).reason ?? "OK";
    expect(await landed(), name).toBeTruthy();
  }

  expect(reasons).toEqual({
    CommitPosition: "OUTCOME_UNKNOWN",
    Consume: "OUTCOME_UNKNOWN",
    DeleteGroup: "OK",
    ImportGroup: "OK",
  });
});
