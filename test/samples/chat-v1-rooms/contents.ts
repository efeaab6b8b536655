import { all } from "../../client/support.js";

/** All that a client reads of the sample's rooms. The files in expected/ hold what their release's client read. */
export async function contentsOf(chat) {
  const rooms = await all(chat.listRooms());
  const ofRoom = async ({ name: room }) => ({
    messages: (await all(chat.history({ room }))).map((one) => ({
      ...one,
      body: one.body.toString("latin1"),
    })),
    members: await all(chat.listMembers({ room })),
    audit: await chat.auditRoom({ room }),
  });
  return {
    rooms,
    inbox: await all(chat.listInbox({ member: "bob" })),
    each: await Promise.all(rooms.map(ofRoom)),
  };
}
