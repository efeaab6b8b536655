import type { Compaction } from "@postroom/client";
import type { Command } from "commander";
import { withChat } from "../remote.js";
import { count, size } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { withProgress } from "../terminal/progress.js";

export function addCompactCommand(group: Command): void {
  group
    .command("compact")
    .description("remove what was erased from the store's bytes, and give the space back")
    .option("-y, --yes", "taken as by the commands that erase; this one never asks")
    .addHelpText(
      "after",
      "\nIt needs an admin token with no prefixes, and allow_erase|true in chatstore.conf. The store goes on\nserving. If it is stopped, run it again. An embedded store needs free disk for a copy of what stays.",
    )
    .action(() =>
      withChat(group, async (chat, call) => {
        const { searchedRooms, scrubbedRooms, bytesBefore, bytesAfter } = await withProgress((progress) =>
          chat.compact({}, { ...call, onProgress: (state) => progress.update(describe(state)) }),
        );
        const reuse = bytesAfter > bytesBefore ? "; new writes reuse the space that was freed" : "";
        await show(
          group.opts(),
          { searchedRooms, scrubbedRooms, bytesBefore, bytesAfter },
          `compacted the store from ${size(bytesBefore)} to ${size(bytesAfter)}, and rewrote ${count(scrubbedRooms, "room")}${reuse}`,
        );
      }),
    );
}

function describe({ reclaiming, processedBytes, searchedRooms, scrubbedRooms }: Compaction): string {
  if (reclaiming) return `giving space back, ${size(processedBytes)} processed`;
  return `${count(searchedRooms, "room")} searched, ${count(scrubbedRooms, "room")} rewritten`;
}
