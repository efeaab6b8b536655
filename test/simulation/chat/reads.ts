// Reads between the rounds, which a room's history must explain.

import { countersOf } from "./history.js";
import { READER } from "./work.js";

export async function readWhole({ machine }, history) {
  const { room } = history;
  const seen = await machine.ask("getRoom", { room });
  history.see("the room", seen, (model) =>
    model.isDestroyed ? "ROOM_NOT_FOUND" : { room: countersOf(model) },
  );
  if (!seen.room) return;
  const messages = [];
  for (let page = { hasMore: true }; page.hasMore; messages.push(...page.messages))
    page = await machine.demand("fetch", { room, afterSeq: messages.at(-1)?.seq });
  history.see("the messages", { ...messages }, (model) => ({ ...model.fetched() }));
  for (const model of history.models)
    for (const { seq, epochMs } of messages) model.messages[seq - 1].epochMs = epochMs;
  const cursors = [];
  for (let page = {}; page.nextPageToken !== ""; cursors.push(...page.cursors))
    page = await machine.demand("listMembers", { room, pageToken: page.nextPageToken });
  history.see("the members", cursors, (model) =>
    model
      .listMembers({})
      .cursors.map((one) => (one.member === READER ? { ...one, deliveredSeq: undefined } : one)),
  );
  machine.note("read", room);
}

export async function readPage({ machine, work }, history) {
  const fields = work.page(history.model);
  const page = await machine.ask("fetch", { room: history.room, ...fields });
  // A page may end early, at its size in bytes.
  const limit = page.hasMore ? page.messages.length : fields.limit;
  history.see(`the page ${JSON.stringify(fields)}`, page, (model) =>
    model.isDestroyed ? "ROOM_NOT_FOUND" : model.fetch({ ...fields, limit }),
  );
  machine.note("read", history.room, fields);
}
