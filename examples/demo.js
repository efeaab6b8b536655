// An offline member catches up across a crash of the server, and agents carry out a plan on the board.
// With --web, the plan plays on the web page instead, which stays until Ctrl-C. With --fast, nobody pauses.
// It runs a real server on free ports in a temporary folder, and removes the folder afterwards.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { BoardClient, ChatClient } from "postroom";
import { answerAsFleet, openFleet, SESSION } from "./fleet.js";
import { playPlan } from "./plan.js";

const postroom = fileURLToPath(new URL("../bin/postroom.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "postroom-demo-"));
const addresses = { "chat-store": "127.0.0.1:0", board: "127.0.0.1:0" };
const withPage = process.argv.includes("--web");
const beatMs = process.argv.includes("--fast") ? 0 : withPage ? 4000 : 1500;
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

async function planInTerminal(board) {
  console.log("\nOn the board, a script plays a lead, three workers and a reviewer:\n");
  await playPlan(board, "default", beatMs);
  console.log("`postroom board tail` draws the thread of the task whose worker crashed:\n");
  for await (const { threadId } of board.listTasks({ ids: ["checker"] })) {
    const tail = [
      "board",
      "tail",
      "--address",
      addresses.board,
      "--session",
      "default",
      "--thread",
      threadId,
    ];
    execFileSync(process.execPath, [postroom, ...tail], { stdio: "inherit" });
  }
}

async function planOnPage(board, chat) {
  await openFleet(board, chat);
  console.log("A simulated fleet is at work: a script plays every agent. Ctrl-C stops it.\n");
  console.log(`  http://${addresses.web}/?session=${SESSION}\n`);
  // The pause is the time to open the page.
  const plan = delay(2 * beatMs).then(() => playPlan(board, SESSION, beatMs));
  await Promise.all([plan, answerAsFleet(board)]);
}

async function play() {
  await startServer();
  const chat = new ChatClient({ address: addresses["chat-store"] });
  const board = new BoardClient({ address: addresses.board });
  if (withPage) return planOnPage(board, chat);
  await offlineMember(chat);
  await planInTerminal(board);
}

try {
  await Promise.race([play(), once(process, "SIGINT"), once(process, "SIGTERM")]);
} finally {
  await killServer();
  rmSync(folder, { recursive: true, force: true });
}
// After Ctrl-C, the agents would go on waiting for the server.
process.exit();
