import { create, toBinary } from "@bufbuild/protobuf";
import { AppendResultSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { Refusal } from "@postroom/shared/refusal";
import { refusalToFields } from "@postroom/shared/refusal-wire";
import type { Appended } from "../rules/draft.js";
import { varintBytes, writeTagged } from "../storage/layout/varint.js";

const TAG = { results: 0x0a, seq: 0x08, epochMs: 0x10, duplicate: 0x18 } as const;

/** What became of one append. A refusal is kept encoded, which is far smaller than the error. */
export type Result = Appended | Uint8Array;

export function refusedResult(refusal: Refusal): Result {
  return toBinary(AppendResultSchema, create(AppendResultSchema, { refusal: refusalToFields(refusal) }));
}

/** An AppendStreamResponse, written in place: the generated encoder costs more than the append does. */
export function frameOfResults(results: readonly Result[]): Frame {
  const sizes = results.map(sizeOf);
  const frame = new Frame(sizes.reduce((sum, size) => sum + 1 + varintBytes(size) + size, 0));
  const target = frame.message;
  let at = 0;
  results.forEach((result, index) => {
    at = writeTagged(target, at, TAG.results, sizes[index] ?? 0);
    if (result instanceof Uint8Array) {
      target.set(result, at);
      at += result.length;
    } else {
      at = writeTagged(target, at, TAG.seq, result.seq);
      at = writeTagged(target, at, TAG.epochMs, result.epochMs);
      if (result.duplicate) at = writeTagged(target, at, TAG.duplicate, 1);
    }
  });
  return frame;
}

function sizeOf(result: Result): number {
  if (result instanceof Uint8Array) return result.length;
  return 2 + varintBytes(result.seq) + varintBytes(result.epochMs) + (result.duplicate ? 2 : 0);
}
