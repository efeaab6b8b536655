import { expect } from "vitest";
import { all } from "../client/support.js";

const seen = ({ seq, sender, body, deleted }) => ({ seq, sender, body, deleted });

/**
 * Checks, against the log of each room of a sample, what its release stored no index for: the timeline, and each
 * member's export and erasure. It erases every member, so the store needs allow_erase. `guests` have cursors and
 * have not joined.
 */
export async function expectTimelinesAndMembers(chat, guests = []) {
  const rooms = (await all(chat.listRooms())).map(({ name }) => name);
  const logs = new Map();
  const cursors = [...guests];
  for (const room of rooms) {
    const log = await all(chat.history({ room }));
    logs.set(room, log);
    cursors.push(...(await all(chat.listMembers({ room }))));
    const bodyOf = ({ editedSeq, body }) => log.find(({ seq }) => seq === editedSeq)?.body ?? body;
    const originals = log.filter(({ replacesSeq }) => replacesSeq === 0);
    expect((await all(chat.history({ room, timeline: true }))).map(seen)).toEqual(
      originals.map((one) => seen({ ...one, body: bodyOf(one) })),
    );
  }

  const senders = [...logs.values()].flat().flatMap(({ sender }) => sender || []);
  expect(senders).not.toEqual([]);
  for (const member of new Set([...senders, ...cursors.map((cursor) => cursor.member)])) {
    const sent = rooms.flatMap((room) => logs.get(room).filter(({ sender }) => sender === member));
    const pieces = await all(chat.exportMember({ member }));
    expect(pieces.flatMap(({ messages }) => messages)).toMatchObject(
      sent.map(({ seq, deleted, body }) => ({ seq, deleted, ...(!deleted && { body }) })),
    );
    for (const { room } of cursors.filter((cursor) => cursor.member === member))
      expect(pieces.map(({ cursor }) => cursor?.room)).toContain(room);
    expect(await chat.eraseMember({ member })).toMatchObject({ erasedCount: sent.length });
    expect(await all(chat.exportMember({ member }))).toEqual([]);
  }
  for (const room of rooms) {
    expect((await all(chat.history({ room }))).filter(({ sender }) => sender)).toEqual([]);
    expect(await all(chat.listMembers({ room }))).toEqual([]);
    expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  }
}
