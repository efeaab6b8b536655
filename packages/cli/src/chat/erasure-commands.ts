import { storedBytes, storedCount } from "@postroom/shared/room-size";
import type { Command } from "commander";
import { nonEmpty, positiveNumber } from "../parse.js";
import { count } from "../terminal/format.js";
import { addCompactCommand } from "./compact-command.js";
import { amount, type ErasingFlags, erasing, withErasingFlags } from "./erasing.js";
import { addTrimCommand } from "./trim-command.js";

const MAY_STILL_TELL =
  'Their names and metadata may still tell of the member. "postroom chat destroy" removes a room.';

export function addErasureCommands(group: Command): void {
  withErasingFlags(group.command("erase <room>"))
    .description("erase the body, sender, mentions and key of messages, and of their edits")
    .argument("<seq...>", "which messages", (seq, seqs: number[] = []) => [...seqs, positiveNumber(seq)])
    .action((room: string, seqs: number[], flags: ErasingFlags) =>
      erasing(group, "erase", flags, async ({ chat, call, dryRun }) => {
        const value = await chat.eraseMessages({ room, seqs, dryRun }, call);
        return { value, what: `${amount(value.erasedCount, value.erasedBytes)} in ${room}` };
      }),
    );

  withErasingFlags(group.command("erase-member"))
    .description("erase all that a member sent, and its cursors and devices, in every room")
    .argument("<member>", "the name of the member and sender", nonEmpty)
    .action((member: string, flags: ErasingFlags) =>
      erasing(group, "erase", flags, async ({ chat, call, dryRun, progress }) => {
        const value = await chat.eraseMember(
          { member, dryRun },
          {
            ...call,
            onProgress: ({ searchedRooms, erasedCount }) =>
              progress.update(
                `${count(searchedRooms, "room")} searched, ${count(erasedCount, "message")} found`,
              ),
          },
        );
        const notes = [
          ...value.emptiedRooms.map((room) => `left with no member: ${room}`),
          ...value.loneMemberRooms.map((room) => `left with one member: ${room}`),
        ];
        if (notes.length > 0) notes.push(MAY_STILL_TELL);
        return {
          value,
          what: `${member}: ${amount(value.erasedCount, value.erasedBytes)}, from ${count(value.changedRooms, "room")}`,
          notes,
        };
      }),
    );

  addTrimCommand(group);

  withErasingFlags(group.command("destroy <room>"))
    .description("remove a room with all that it holds; its name can then be opened again")
    .action((room: string, flags: ErasingFlags) => {
      // Only the room that the question was about is destroyed.
      let createdMs: number | undefined;
      return erasing(group, "destroy", flags, async ({ chat, call, dryRun }) => {
        const { room: last } = await chat.destroyRoom({ room, dryRun, createdMs }, call);
        createdMs = last?.createdMs ?? 0;
        const messages = last ? storedCount(last) : 0;
        const bytes = last ? storedBytes(last) : 0;
        return {
          value: { room, messages, bytes, alreadyDestroyed: !last },
          what: last ? `${room}, with ${amount(messages, bytes)}` : `nothing: ${room} is gone already`,
        };
      });
    });

  addCompactCommand(group);
}
