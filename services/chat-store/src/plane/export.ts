import { runsOf } from "@postroom/shared/runs";
import type { RoomWalk } from "../read/walk.js";
import { cursorLines, messageLines, PLANE_VERSION, tombstoneLine, totalLine } from "./lines.js";

export interface Piece {
  /** ASCII. */
  readonly text: string;
  readonly exportedSeq: number;
}

/**
 * A room as plane text. The required totals come last, so that an import notices a file that was cut
 * short.
 */
export async function* exportRoom(walk: RoomWalk, pieceBytes: number): AsyncGenerator<Piece> {
  const { headSeq, bodyBytes, createdMs, closed } = walk.state;
  const cursors = await walk.cursors;
  let exportedSeq = 0;
  function* cut(text: string): Generator<Piece> {
    for (let at = 0; at < text.length; at += pieceBytes)
      yield { text: text.slice(at, at + pieceBytes), exportedSeq };
  }

  yield* cut(totalLine("meta:format", PLANE_VERSION) + totalLine("meta:created", createdMs));
  if (closed) yield* cut(totalLine("meta:closed", 1));
  while (exportedSeq < headSeq) {
    const messages = await walk.messages(exportedSeq + 1);
    exportedSeq += messages.length;
    yield* cut(messages.map(messageLines).join(""));
  }
  for (const run of runsOf(cursors, pieceBytes, ({ member }) => member.length))
    yield* cut(run.map(cursorLines).join(""));
  for await (const page of walk.tombstones()) yield* cut(page.map(tombstoneLine).join(""));
  yield* cut(totalLine("q:n", headSeq) + totalLine("meta:bytes", bodyBytes));
}
