import { once } from "node:events";
import { connect, createServer } from "node:net";
import { freePort } from "../support/scope.js";

/** What a broker answers while a stream has no leader. */
export const NO_LEADER = { error: { code: 503, err_code: 10008, description: "temporarily unavailable" } };

const WITH_PAYLOAD = new Set(["PUB", "HPUB", "MSG", "HMSG"]);

/**
 * A loopback proxy that reads the NATS protocol, so that a fault can hit one chosen message. A frame is
 * {verb, subject, replyTo, payload, bytes}.
 */
export class BrokerTap {
  /** Sees each frame from the client. It may call `link.send(frame)`, now, later or never. */
  fromClient = (frame, link) => link.send(frame);
  /** Sees each frame from the broker, and gives the bytes to pass on, if any. */
  fromBroker = (frame) => frame.bytes;
}

/** One client's connection. */
class Link {
  #client;
  #broker;
  #inboxId;

  constructor(tap, client, broker) {
    this.#client = client;
    this.#broker = broker;
    for (const socket of [client, broker]) socket.on("error", () => {}).on("close", () => this.cut());
    readFrames(client, (frame, fields) => {
      // Requests share the inbox with a wildcard. Each pull has one of its own.
      if (frame.verb === "SUB" && /^_INBOX\..*\*$/.test(frame.subject)) this.#inboxId = fields.at(-1);
      tap.fromClient(frame, this);
    });
    readFrames(broker, (frame) => {
      const bytes = tap.fromBroker(frame);
      if (bytes) client.write(bytes);
    });
  }

  send(frame) {
    this.#broker.write(frame.bytes);
  }

  /** Answers a request as some other broker of a cluster might. */
  answer({ replyTo }, reply) {
    const json = JSON.stringify(reply);
    this.#client.write(`MSG ${replyTo} ${this.#inboxId} ${Buffer.byteLength(json)}\r\n${json}\r\n`);
  }

  /** What has been sent still reaches the broker. */
  cut() {
    this.#client.destroy();
    this.#broker.end();
  }
}

export async function startTap(scope, broker) {
  const port = await freePort();
  const tap = Object.assign(new BrokerTap(), { url: `nats://127.0.0.1:${port}` });
  const server = createServer({ noDelay: true }, (client) => {
    const link = new Link(tap, client, connect({ port: broker.port, host: "127.0.0.1", noDelay: true }));
    scope.defer(() => link.cut());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  scope.defer(() => void server.close());
  return tap;
}

function readFrames(socket, onFrame) {
  let held = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    held = Buffer.concat([held, chunk]);
    for (let lineEnd = held.indexOf("\r\n"); lineEnd >= 0; lineEnd = held.indexOf("\r\n")) {
      const fields = held.toString("utf8", 0, lineEnd).split(" ");
      const [verb, subject = "", replyTo] = fields;
      const end = lineEnd + 2 + (WITH_PAYLOAD.has(verb) ? Number(fields.at(-1)) + 2 : 0);
      if (held.length < end) return;
      const bytes = held.subarray(0, end);
      held = held.subarray(end);
      onFrame({ verb, subject, replyTo, payload: bytes.subarray(lineEnd + 2, -2), bytes }, fields);
    }
  });
}
