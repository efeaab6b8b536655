import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Transform } from "node:stream";
import { freePort } from "./scope.js";

/** A TCP proxy between two loopback ports, whose link can be cut and mended. */
export class TcpProxy {
  port;
  isCut = false;
  /** Connections that came while it was cut. */
  turnedAway = 0;
  /** If set, it is given each chunk from a caller, which is passed on when it has settled. */
  beforeRequest;
  #sockets = new Set();
  #bytesLeft = Number.POSITIVE_INFINITY;

  get address() {
    return `127.0.0.1:${this.port}`;
  }

  get inUse() {
    return this.#sockets.size > 0;
  }

  /** Drops every connection, and each new one until `mend`. */
  cut() {
    this.isCut = true;
    for (const socket of this.#sockets) socket.destroy();
    return this;
  }

  /** Cuts the link once the target has sent this many more bytes. */
  cutAfter(bytes) {
    this.#bytesLeft = bytes;
  }

  /** Passes nothing more from the target on the connections that are open. */
  holdAnswers() {
    for (const socket of this.#sockets) if (socket.localPort !== this.port) socket.unpipe();
  }

  mend() {
    this.isCut = false;
    this.#bytesLeft = Number.POSITIVE_INFINITY;
  }

  forward(caller, targetPort) {
    if (this.isCut) {
      this.turnedAway++;
      return caller.destroy();
    }
    const target = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
    target.on("data", (chunk) => {
      this.#bytesLeft -= chunk.length;
      if (this.#bytesLeft < 0) this.cut();
    });
    for (const [from, to] of [
      [caller, target],
      [target, caller],
    ]) {
      this.#sockets.add(from);
      from.on("error", () => to.destroy());
      from.on("close", () => this.#sockets.delete(from));
    }
    const transform = async (chunk, _, pass) => {
      await this.beforeRequest?.(chunk);
      pass(null, chunk);
    };
    caller.pipe(new Transform({ transform })).pipe(target).pipe(caller);
  }
}

export async function startProxy(scope, targetPort) {
  const proxy = Object.assign(new TcpProxy(), { port: await freePort() });
  const server = createServer({ noDelay: true }, (caller) => proxy.forward(caller, targetPort));
  await once(server.listen(proxy.port, "127.0.0.1"), "listening");
  scope.defer(() => {
    proxy.cut();
    server.close();
  });
  return proxy;
}
