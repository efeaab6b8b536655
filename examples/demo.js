// An offline member catches up across a crash of the server, and agents talk in a board thread.
// It runs a real server on free ports in a temporary folder, and removes the folder afterwards.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { BoardClient, ChatClient } from "postroom";

const postroom = fileURLToPath(new URL("../bin/postroom.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "postroom-demo-"));
const addresses = { "chat-store": "127.0.0.1:0", board: "127.0.0.1:0" };
let server;

async function startServer() {
  const listen = {
    POSTROOM_CHAT_STORE_LISTEN: addresses["chat-store"],
    POSTROOM_BOARD_LISTEN: addresses.board,
  };
  const options = { cwd: folder, env: { ...process.env, ...listen }, stdio: ["ignore", "pipe", "inherit"] };
  server = spawn(process.execPath, [postroom, "serve"], options);
  for await (const line of createInterface(server.stdout)) {
    const { msg, service, address } = JSON.parse(line);
    if (msg !== "listening") continue;
    addresses[service] = address;
    if (service === "board") return;
  }
  throw new Error("the server did not start");
}

async function killServer() {
  if (server.kill("SIGKILL")) await once(server, "exit");
}

async function bobConnects(chat) {
  for await (const event of chat.subscribe({ room: "lobby", member: "bob" })) {
    if (event.type === "caught_up") break;
    console.log(`  ${event.seq}  ${event.sender}: ${event.body}`);
  }
  console.log("  caught up");
}

async function offlineMember(chat) {
  const send = (body) => chat.append({ room: "lobby", kind: 1, sender: "alice", body });
  await chat.openRoom({ room: "lobby" });
  console.log("alice sends two messages while bob is offline.");
  await send("Are you there?");
  await send("The release is at noon.");
  console.log("The server is killed with SIGKILL. alice sends a third while it is down.");
  await killServer();
  const third = send("Bring the changelog.");
  await startServer();
  console.log(`The server is back, and her client has stored it as seq ${(await third).seq}.`);
  console.log("\nbob connects:");
  await bobConnects(chat);
  console.log("bob connects again, and gets nothing twice:");
  await bobConnects(chat);
}

async function boardThread(board) {
  const [architect, builder, tester] = ["architect", "builder", "tester"].map((persona, index) => ({
    paneId: `pane-${index}`,
    persona,
  }));
  const { threadId } = await board.startThread({ ...architect, kind: "task", text: "Split the parser." });
  await board.reply({ ...builder, threadId, kind: "reply", text: "I will take the lexer." });
  await board.post({ ...tester, kind: "note", text: "The nightly run is green." });
  await board.reply({ ...tester, threadId, kind: "blocked", text: "I need the token names." });
  await board.reply({ ...builder, threadId, kind: "done", toPersona: "tester", text: "They are pushed." });
  console.log("\nThree agents post to the board. `postroom board tail` draws it:\n");
  const tail = ["board", "tail", "--address", addresses.board, "--session", "default"];
  execFileSync(process.execPath, [postroom, ...tail], { stdio: "inherit" });
}

try {
  await startServer();
  await offlineMember(new ChatClient({ address: addresses["chat-store"] }));
  await boardThread(new BoardClient({ address: addresses.board }));
} finally {
  await killServer();
  rmSync(folder, { recursive: true, force: true });
}
