import type { MsgHdrs } from "nats";
import type { MsgImpl } from "nats/lib/nats-base-client/internal_mod.js";
import type { Incoming, Outgoing } from "../exchange.js";

/**
 * Headers as plain text. The client library keeps them in a map and checks each letter by letter, which
 * costs more than all the rest of a small write.
 */
const PROTOCOL = "NATS/1.0";
const LINE_BREAK = /[\r\n]/;

/** All that the library's `publish` asks of headers is their bytes. */
export function outgoingHeaders(fields: NonNullable<Outgoing["headers"]>): MsgHdrs {
  let text = `${PROTOCOL}\r\n`;
  for (const name in fields) {
    const value = fields[name];
    if (typeof value === "string" && LINE_BREAK.test(value))
      throw new Error(`the header ${name} holds a line break`);
    text += `${name}: ${value}\r\n`;
  }
  return { encode: () => Buffer.from(`${text}\r\n`) } as unknown as MsgHdrs;
}

class IncomingHeaders {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  get code(): number {
    return Number.parseInt(this.#status, 10) || 0;
  }

  get description(): string {
    return this.#status.replace(/^\d+\s*/, "");
  }

  /** The first value under exactly this name, or else "". */
  get(name: string): string {
    const at = this.#text.indexOf(`\n${name}:`);
    return at < 0 ? "" : this.#text.slice(at + name.length + 2, this.#text.indexOf("\r", at)).trim();
  }

  get #status(): string {
    return this.#text.slice(PROTOCOL.length, this.#text.indexOf("\r")).trim();
  }
}

/** A message of the library's, with its headers left as text. */
export class Received implements Incoming {
  readonly #message: MsgImpl;
  readonly headers: IncomingHeaders | undefined;

  constructor(message: MsgImpl) {
    const { _rdata: bytes, _msg: line } = message;
    this.#message = message;
    if (line.hdr > 0)
      this.headers = new IncomingHeaders(Buffer.from(bytes.buffer, bytes.byteOffset, line.hdr).toString());
  }

  get subject(): string {
    return this.#message.subject;
  }

  get reply(): string {
    return this.#message.reply;
  }

  get data(): Uint8Array {
    return this.#message.data;
  }

  size(): number {
    return this.#message.size();
  }
}
