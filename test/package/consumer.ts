import { BoardClient, ChatClient, type ChatEvent, Refusal, type Room } from "postroom";

const chat = new ChatClient({ address: process.env.POSTROOM_CHAT_STORE_LISTEN ?? "" });
const board = new BoardClient({ address: process.env.POSTROOM_BOARD_LISTEN ?? "" });

const room: Room = await chat.openRoom({ room: "lobby" });
const sent: { seq: number } = await chat.append({ room: room.name, kind: 1, sender: "alice", body: "hello" });
const events: AsyncIterable<ChatEvent> = chat.subscribe({ room: room.name, member: "bob" });
for await (const event of events) {
  if (event.type === "caught_up") break;
  if (event.type === "message") console.log(sent.seq, event.body.toString());
}

// @ts-expect-error Fails the type check if the package's types have decayed to `any`.
await chat.fetch({ room: "lobby", afterSeq: "1" }).catch((error: unknown) => {
  if (error instanceof Refusal) console.log(error.reason);
});

const { threadId } = await board.startThread({ paneId: "p1", text: "root" });
await board.reply({ paneId: "p2", threadId, text: "reply" });
for await (const thread of board.listThreads()) console.log(thread.root?.text, thread.replies[0]?.text);

await Promise.all([chat.close(), board.close()]);
