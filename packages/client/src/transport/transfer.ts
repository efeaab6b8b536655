import { Readable } from "node:stream";
import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { invalidField } from "@postroom/shared/refusal";
import { bytes } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { decode, encode } from "../plain.js";
import type { Attempt } from "./attempt.js";
import { Backoff } from "./backoff.js";
import { type Connection, type Method, onlyResponse, type Response } from "./connection.js";

const PIECE_BYTES_MAX = 64 * 1024;

type Chunk = Uint8Array | string | { readonly chunk: Buffer };
export type Chunks = AsyncIterable<Chunk> | Iterable<Chunk> | Uint8Array;

interface Upload {
  /** The first request, which names what to create. */
  readonly first: object;
  readonly chunks: Chunks;
  /** A call that can be retried. The chunks can be read only once, so it finds a working replica first. */
  probe(): Promise<unknown>;
}

/** The pieces of an export. It is retried only until the first has come. */
export async function* download<Out extends DescMessage>(
  connection: Connection,
  method: Method<Out>,
  request: unknown,
  options: CallOptions | undefined,
): AsyncGenerator<Response<Out>, void> {
  const encoded = encode(method.input, request);
  const lifetime = connection.lifetime(options);
  const backoff = new Backoff();
  let begun = false;
  try {
    for (;;) {
      const attempt = connection.attempt(method, lifetime, encoded);
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          begun = true;
          yield decode<Out>(method.output, frame);
        }
        return;
      } catch (error) {
        // Another attempt would export another moment, which the pieces so far are no part of.
        if (begun) throw error;
        await connection.recover(error, attempt, lifetime, backoff);
      } finally {
        attempt.cancel();
      }
    }
  } finally {
    lifetime.release();
  }
}

/** Sends a file to an import, and gives the answer. */
export async function upload<Out extends DescMessage>(
  connection: Connection,
  method: Method<Out>,
  file: Upload,
  options: CallOptions | undefined,
): Promise<Response<Out>> {
  if (typeof file.chunks !== "object") throw invalidField("chunks", "must be a stream or an array");
  // A stream can fail before it is read, and with no listener that ends the process. Reading it throws the error.
  if (file.chunks instanceof Readable) file.chunks.on("error", () => {});
  const lifetime = connection.lifetime(options);
  try {
    await file.probe();
    const attempt = connection.attempt(method, lifetime);
    send(attempt, method, file).catch((error: unknown) => attempt.cancel(error));
    return decode<Out>(method.output, await onlyResponse(attempt));
  } finally {
    lifetime.release();
  }
}

async function send(attempt: Attempt, { input }: DescMethod, { first, chunks }: Upload): Promise<void> {
  await attempt.write(encode(input, first));
  for await (const given of chunks instanceof Uint8Array ? [chunks] : chunks) {
    const chunk = bytes("chunks", isPiece(given) ? given.chunk : given);
    for (let at = 0; at < chunk.length && attempt.open; at += PIECE_BYTES_MAX) {
      await attempt.write(encode(input, { chunk: chunk.subarray(at, at + PIECE_BYTES_MAX) }));
    }
    if (!attempt.open) return;
  }
  attempt.end();
}

function isPiece(given: Chunk): given is { readonly chunk: Buffer } {
  return typeof given === "object" && given !== null && "chunk" in given;
}
