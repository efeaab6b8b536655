import { EventEmitter } from "node:events";
import { Metadata } from "@grpc/grpc-js";
import { decode, encode } from "@postroom/contracts/codec";
import { refusalFromStatus } from "@postroom/shared/refusal-wire";

/** How a call ends whose server died or stopped. */
export const CUT_OFF = "CUT_OFF";
const UNAVAILABLE = 14;
const PREFIX_BYTES = 5;

/**
 * Makes a call through the server's dispatcher, in the place of grpc-js. `onFrame` gives how long its reader takes
 * before it has room for more. Resolves to "OK", the reason of a refusal, or CUT_OFF.
 */
export function openCall(process, rpc, requests, onFrame) {
  const route = process.service.routes.find(({ method }) => method.localName === rpc);
  const unread = requests.map((request) => Buffer.from(encode(route.method.input, request)));
  const stream = new EventEmitter();
  let listener;
  let settle;
  const ended = new Promise((resolve) => {
    settle = resolve;
  });
  const end = (outcome) => {
    process.connections.delete(cut);
    stream.closed = true;
    settle(outcome);
  };
  const cut = () => end(CUT_OFF);
  const cancel = () => {
    cut();
    process.after(0, () => stream.emit("close"));
  };
  stream.close = cancel;
  stream.write = (bytes, taken) => {
    let takenMs = 0;
    for (let at = 0, size; at < bytes.length && process.isAlive; at += PREFIX_BYTES + size) {
      size = bytes.readUInt32BE(at + 1);
      const message = Buffer.from(bytes.subarray(at + PREFIX_BYTES, at + PREFIX_BYTES + size));
      takenMs = onFrame(decode(route.method.output, message)) ?? 0;
    }
    process.after(takenMs, taken);
  };
  process.connections.add(cut);
  void process.dispatcher.serve(route, {
    stream,
    start: (given) => {
      listener = given;
      listener.onReceiveMetadata(new Metadata());
    },
    startRead: () =>
      process.after(0, () =>
        unread.length > 0 ? listener.onReceiveMessage(unread.shift()) : listener.onReceiveHalfClose(),
      ),
    getDeadline: () => Infinity,
    sendMetadata() {},
    sendStatus(status) {
      end(outcomeOf(status));
      process.after(0, () => stream.emit("close"));
    },
  });
  return { ended, cancel };
}

function outcomeOf(status) {
  if (status.metadata) return refusalFromStatus(status).reason;
  if (status.code === UNAVAILABLE) return CUT_OFF;
  return status.code === 0 ? "OK" : status.details;
}
