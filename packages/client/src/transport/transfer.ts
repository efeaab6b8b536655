import { Readable } from "node:stream";
import type { DescMessage } from "@bufbuild/protobuf";
import { invalidField } from "@postroom/shared/refusal";
import { bytes } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { decode, encode } from "../plain.js";
import { Backoff } from "./backoff.js";
import { type Connection, type Method, onlyResponse, type Response } from "./connection.js";

const PIECE_BYTES_MAX = 64 * 1024;

type Chunk = Uint8Array | string | { readonly chunk: Buffer };
export type Chunks = AsyncIterable<Chunk> | Iterable<Chunk> | Uint8Array;

interface Upload {
  readonly requests: AsyncIterable<unknown> | Iterable<unknown>;
  /** A call that can be retried. The requests can be read only once, so it finds a working replica first. */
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

/** Sends the requests of an import, and gives the answer. */
export async function upload<Out extends DescMessage>(
  connection: Connection,
  method: Method<Out>,
  { requests, probe }: Upload,
  options: CallOptions | undefined,
): Promise<Response<Out>> {
  const lifetime = connection.lifetime(options);
  try {
    await probe();
    const attempt = connection.attempt(method, lifetime);
    const send = async (): Promise<void> => {
      for await (const request of requests) {
        await attempt.write(encode(method.input, request));
        if (!attempt.open) return;
      }
      attempt.end();
    };
    send().catch((error: unknown) => attempt.cancel(error));
    return decode<Out>(method.output, await onlyResponse(attempt));
  } finally {
    lifetime.release();
  }
}

/** The requests that import a file. The first names what to create. */
export function fileRequests(first: object, chunks: Chunks): AsyncIterable<object> {
  if (typeof chunks !== "object") throw invalidField("chunks", "must be a stream or an array");
  // A stream can fail before it is read, and with no listener that ends the process. Reading it throws the error.
  if (chunks instanceof Readable) chunks.on("error", () => {});
  return (async function* () {
    yield first;
    for await (const given of chunks instanceof Uint8Array ? [chunks] : chunks) {
      const chunk = bytes("chunks", isPiece(given) ? given.chunk : given);
      for (let at = 0; at < chunk.length; at += PIECE_BYTES_MAX)
        yield { chunk: chunk.subarray(at, at + PIECE_BYTES_MAX) };
    }
  })();
}

function isPiece(given: Chunk): given is { readonly chunk: Buffer } {
  return typeof given === "object" && given !== null && "chunk" in given;
}
