import type { Command } from "commander";
import { addRemoteFlags, REMOTE_HELP } from "../remote.js";
import { addBackupCommands } from "./backup/commands.js";
import { addErasureCommands } from "./erasure-commands.js";
import { addFeedCommands } from "./feed-commands.js";
import { addMemberCommands } from "./member-commands.js";
import { addMessageCommands } from "./message-commands.js";
import { addMigrateCommand } from "./migrate-command.js";
import { addRoomCommands } from "./room-commands.js";
import { addTransferCommands } from "./transfer-commands.js";

const HELP = `${REMOTE_HELP} Bodies and metadata are base64 there, and "text"
stands beside a body that is UTF-8. Without --json, any other body is shown as its size and first bytes.

A token of the level "look" is enough for the lists, for history, and for tail with --no-ack or no member.

Examples:
  postroom chat open lobby
  postroom chat send lobby hello --sender alice
  postroom chat send lobby --sender alice --kind 2 < photo.jpg
  postroom chat send lobby "hi Alice" --sender bob --reply-to 1 --mention alice
  postroom chat history lobby --timeline
  postroom chat tail lobby --member bob --follow
  postroom chat consume indexer --follow --json
  postroom chat backup backups/monday
  postroom chat export lobby --out lobby.txt
  postroom chat import lobby lobby.txt --address other-host:50051`;

export function addChatCommands(program: Command, shippedDir: string): void {
  const chat = program.command("chat").description("call chat-store").addHelpText("after", HELP);
  addRemoteFlags(chat, "127.0.0.1:50051", "POSTROOM_CHAT_ADDRESS");
  addRoomCommands(chat);
  addMessageCommands(chat);
  addMemberCommands(chat);
  addFeedCommands(chat);
  addTransferCommands(chat);
  addBackupCommands(chat);
  addErasureCommands(chat);
  addMigrateCommand(chat, shippedDir);
}
