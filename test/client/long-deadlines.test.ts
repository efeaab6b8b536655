import { once } from "node:events";
import { connect } from "node:http2";
import { create, toBinary } from "@bufbuild/protobuf";
import { ChatStoreService } from "@postroom/contracts/chat";
import { methodDefinition } from "@postroom/contracts/method";
import { expect } from "vitest";
import { commandsOf } from "../cli/support.js";
import { test } from "../support/test.js";
import { brief, follow, say, startWithRoom } from "./support.js";

const MONTH_MS = 30 * 86_400_000;

/** Subscribes over bare HTTP/2, so that the header is exactly what another language's client would send. */
function subscribe(session, timeout) {
  const method = ChatStoreService.method.subscribe;
  const request = toBinary(method.input, create(method.input, { room: "r", member: "m" }));
  const stream = session.request({
    ":method": "POST",
    ":path": methodDefinition(method).path,
    "content-type": "application/grpc",
    "grpc-timeout": timeout,
  });
  const call = { timeout, received: "", closed: once(stream, "close") };
  stream.on("data", (data) => {
    call.received += data;
  });
  stream.end(Buffer.concat([Buffer.from([0, 0, 0, 0, request.length]), request]));
  return call;
}

test("a server keeps a call with a deadline of any length, and ends one with a short deadline", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  const session = connect(`http://${server.address}`);
  scope.defer(() => session.destroy());
  const timeouts = [
    "720H",
    "43200M",
    "2592000S",
    "2147484S",
    "2147483S",
    "99999999H",
    "100000000m",
    "4294967297m",
  ];
  const calls = timeouts.map((timeout) => subscribe(session, timeout));

  await subscribe(session, "100000u").closed;
  await chat.append(say("still here"));

  const unserved = () => calls.filter(({ received }) => !received.includes("still here"));
  await expect.poll(() => unserved().map(({ timeout }) => timeout)).toEqual([]);
  expect(server.child.stderr).toBe("");
});

test("the client and the command line take a timeout of 30 days", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope, {}, { timeoutMs: MONTH_MS });
  const { seen } = follow(chat.subscribe({ room: "r", member: "m" }, { timeoutMs: MONTH_MS + 0.5 }));

  const sent = await commandsOf(scope, "chat", server)(`send r x --sender a --timeout ${MONTH_MS / 1000}`);

  expect(sent).toEqual({ code: 0, stdout: "sent as seq 1\n", stderr: "" });
  await expect.poll(() => brief(seen)).toContain("message r 1");
});
