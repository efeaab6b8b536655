// An offline member catches up across a crash of the server, and agents talk in a board thread.
// With --web, a simulated fleet plays on the web page instead, until Ctrl-C.
// It runs a real server on free ports in a temporary folder, and removes the folder afterwards.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { BoardClient, ChatClient } from "postroom";
import { openFleet, playFleet, SESSION } from "./fleet.js";

const postroom = fileURLToPath(new URL("../bin/postroom.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "postroom-demo-"));
const addresses = { "chat-store": "127.0.0.1:0", board: "127.0.0.1:0" };
const withPage = process.argv.includes("--web");
let server;

async function startServer() {
  const listen = {
    POSTROOM_CHAT_STORE_LISTEN: addresses["chat-store"],
    POSTROOM_BOARD_LISTEN: addresses.board,
  };
  const options = { cwd: folder, env: { ...process.env, ...listen }, stdio: ["ignore", "pipe", "inherit"] };
  server = spawn(
    process.execPath,
    [postroom, "serve", ...(withPage ? ["--web-listen", "127.0.0.1:0"] : [])],
    options,
  );
  for await (const line of createInterface(server.stdout)) {
    const { msg, service, address } = JSON.parse(line);
    if (msg !== "listening") continue;
    addresses[service] = address;
    if (service === (withPage ? "web" : "board")) return;
  }
  throw new Error("the server did not start");
}

async function killServer() {
  if (server.kill("SIGKILL")) await once(server, "exit");
}

async function bobConnects(chat) {
  for await (const event of chat.as("bob").subscribe({ room: "lobby" })) {
    if (event.type === "caught_up") break;
    console.log(`  ${event.seq}  ${event.sender}: ${event.body}`);
  }
  console.log("  caught up");
}

async function offlineMember(chat) {
  const send = (body) => chat.as("alice").append({ room: "lobby", kind: 1, body });
  await chat.openRoom({ room: "lobby", members: ["alice", "bob"] });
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
  await board.reply({
    ...tester,
    threadId,
    kind: "blocked",
    toPersona: "builder",
    text: "I need the token names.",
  });
  await board.reply({ ...builder, threadId, kind: "done", toPersona: "tester", text: "They are pushed." });
  console.log("\nThree agents post to the board. `postroom board tail` draws it:\n");
  const tail = ["board", "tail", "--address", addresses.board, "--session", "default"];
  execFileSync(process.execPath, [postroom, ...tail], { stdio: "inherit" });
}

async function simulatedFleet(board, chat) {
  const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  await openFleet(board, chat);
  console.log("A simulated fleet is at work: a script plays every agent. Ctrl-C stops it.\n");
  console.log(`  http://${addresses.web}/?session=${SESSION}\n`);
  await Promise.race([playFleet(board), interrupted]);
  await Promise.all([board.close(), chat.close()]);
}

try {
  await startServer();
  const chat = new ChatClient({ address: addresses["chat-store"] });
  const board = new BoardClient({ address: addresses.board });
  if (withPage) await simulatedFleet(board, chat);
  else {
    await offlineMember(chat);
    await boardThread(board);
  }
} finally {
  await killServer();
  rmSync(folder, { recursive: true, force: true });
}
