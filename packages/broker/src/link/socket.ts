import { randomInt } from "node:crypto";
import { lookup } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { connect as connectTls, TLSSocket } from "node:tls";
import type { ConnectionOptions } from "nats";
import type { Transport } from "nats/lib/nats-base-client/internal_mod.js";

const GREETING_BYTES_MAX = 1024 * 1024;

/**
 * The socket under one connection, in place of the client library's own. That one waits for its send buffer
 * before it closes, which a frozen broker never empties, and leaks when a dial times out. This one is always
 * destroyed at once, and over TLS it checks the name or address that was dialled.
 */
export class BrokerSocket implements Transport {
  readonly lang = "nats.js";
  readonly version = "postroom";
  readonly #closing = new AbortController();
  #socket: Socket | undefined;
  #greeting = Buffer.alloc(0);
  closeError: Error | undefined;

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** A broker greets in the clear, and says there whether TLS comes next. */
  async connect(
    { hostname: host, port }: { hostname: string; port: number },
    { tls }: ConnectionOptions,
  ): Promise<void> {
    const socket = this.#own(
      connect({ host, port, noDelay: true, autoSelectFamily: true, lookup: lookupInAnyOrder }),
    );
    const { tls_required, tls_available } = await this.#readGreeting(socket);
    if (tls_required || tls_available) {
      const secure = this.#own(
        connectTls({ ...tls, socket, host, ...(!isIP(host) && { servername: host }) }),
      );
      await this.#next(secure, "secureConnect");
    } else if (tls) {
      throw new Error("TLS is asked for, and the broker does not offer it");
    }
  }

  /** The library stops reading at bytes that it cannot parse, and the socket goes with that. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    try {
      yield this.#greeting;
      yield* this.#socket ?? [];
    } catch {
      // The socket's own listener has kept the error.
    } finally {
      this.disconnect();
    }
  }

  isEncrypted(): boolean {
    return this.#socket instanceof TLSSocket;
  }

  send(frame: Uint8Array): void {
    if (!this.isClosed) this.#socket?.write(frame);
  }

  disconnect(): void {
    this.#socket?.destroy();
    this.#closing.abort();
  }

  async close(): Promise<void> {
    this.disconnect();
  }

  async closed(): Promise<void> {
    if (!this.isClosed) await once(this.#closing.signal, "abort");
  }

  discard(): void {}

  #own(socket: Socket): Socket {
    this.#socket = socket;
    socket.on("error", (error) => {
      this.closeError ??= error;
    });
    return socket.on("close", () => this.disconnect());
  }

  async #readGreeting(socket: Socket): Promise<{ tls_required?: boolean; tls_available?: boolean }> {
    while (!this.#greeting.includes("\r\n") && this.#greeting.length < GREETING_BYTES_MAX) {
      await this.#next(socket, "readable");
      this.#greeting = Buffer.concat([this.#greeting, socket.read() ?? Buffer.alloc(0)]);
    }
    const [, info] = /^INFO (\{.*\}) *\r\n/.exec(this.#greeting.toString()) ?? [];
    if (!info) throw new Error("what answers there is not a NATS broker");
    return JSON.parse(info);
  }

  async #next(socket: Socket, event: string): Promise<void> {
    await once(socket, event, { signal: this.#closing.signal });
  }
}

/** A name may stand for several brokers, so each dial starts at any one of its addresses. */
const lookupInAnyOrder: LookupFunction = (host, options, done) =>
  lookup(host, { ...options, all: true }, (error, addresses) => {
    if (error) return done(error, []);
    const first = randomInt(addresses.length);
    done(null, [...addresses.slice(first), ...addresses.slice(0, first)]);
  });
