import type { Job } from "../../compactor.js";
import type { RoomEditor } from "./room-editor.js";
import { scrubKeys } from "./scrub-keys.js";
import { scrubLinks } from "./scrub-links.js";
import { scrubRows } from "./scrub-rows.js";

/**
 * Rewrites a room's table without what is erased or trimmed. The table alone says what is left to do, so a scrub
 * that was cut short is simply run again.
 */
export async function scrubTable(editor: RoomEditor, job: Job): Promise<void> {
  const { version } = (await editor.read()).room.state;
  // The checkpoint brings the erased rows into the table, and takes the erased cursors out.
  await editor.edit(async () => ({ entries: [] }));
  await scrubRows(editor, job);
  await scrubLinks(editor, job, version);
  await scrubKeys(editor, job);
}
