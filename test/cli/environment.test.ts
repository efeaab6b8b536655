import { expect } from "vitest";
import { startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { commandsOf, postroom } from "./support.js";

/** What Kubernetes sets for a Service, and Docker for a link. */
function linkVariables(service) {
  const variables = {
    SERVICE_HOST: "10.0.0.1",
    SERVICE_PORT: "50052",
    SERVICE_PORT_GRPC: "50052",
    PORT: "tcp://10.0.0.1:50052",
    PORT_50052_TCP: "tcp://10.0.0.1:50052",
    PORT_50052_TCP_PROTO: "tcp",
    PORT_50052_TCP_PORT: "50052",
    PORT_50052_TCP_ADDR: "10.0.0.1",
    NAME: "/app/postroom",
  };
  return Object.entries(variables).map(([name, value]) => [`${service}_${name}`, value]);
}

test("the variables of service links are no conf rows, while a slip beside them is caught", async ({
  scope,
}) => {
  const services = ["POSTROOM_BOARD", "POSTROOM_CHAT_STORE"].flatMap((prefix) =>
    ["", "_TLS", "_NATS", "_STORE", "_METRICS", "_LOG"].map((suffix) => prefix + suffix),
  );
  const links = Object.fromEntries(services.flatMap(linkVariables));
  const check = (env) => postroom(scope, ["conf", "check"], { env, cwd: scope.tempDir() });

  const [good, slip] = await Promise.all([
    check(links),
    check({ ...links, POSTROOM_BOARD_TLS_CRT: "a.pem" }),
  ]);

  expect(good).toMatchObject({ code: 0, stderr: "" });
  expect(slip.stderr).toMatch(/^CONF_ROW_INVALID: POSTROOM_BOARD_TLS_CRT: .*did you mean tls_cert\?\n$/);
});

test("an empty variable counts as not set, and odd but plain options are understood", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const env = { POSTROOM_PANE: "", POSTROOM_CHAT_ADDRESS: `${server.address},` };
  const run = (words) => postroom(scope, words.split(" "), { env });

  const [post, fraction, endless, other] = await Promise.all(
    [
      `board post x --address ${server.address}`,
      "chat rooms --timeout 20.5",
      "chat rooms --timeout Infinity",
      `board sessions --address ${server.address}`,
    ].map(run),
  );

  expect(post.stderr).toBe("error: required option '--pane <id>' not specified\n");
  expect([fraction.code, endless.code]).toEqual([0, 0]);
  expect(other.stderr).toContain("it may be another service");
});

test("POSTROOM_TLS can say no, and a mismatch over TLS is explained", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const rooms = (POSTROOM_TLS) => commandsOf(scope, "chat", server)("rooms", { env: { POSTROOM_TLS } });

  const [no, empty, yes, odd] = await Promise.all(["False", "", "1", "maybe"].map(rooms));

  expect([no.code, empty.code]).toEqual([0, 0]);
  expect(yes.stderr).toContain("TLS is asked for, and the server does not speak it");
  expect(odd.stderr).toBe('POSTROOM_TLS is "maybe" but must be true or false\n');
});
