import { expect, test } from "vitest";
import { proxyFor } from "./proxy.js";

const https_proxy = "http://proxy.test:3128";

test.for([
  ...["localhost", "LocalHost.", "app.localhost", "127.0.0.1", "127.9.8.7", "127.1", "2130706433"],
  ...["0.0.0.0", "[::1]", "[0:0:0:0:0:0:0:1]", "[::ffff:127.0.0.1]", "[::]"],
])("%s is never reached through a proxy", (host) => {
  expect(proxyFor(`${host}:50051`, { https_proxy })).toBeUndefined();
});

test.for([
  ["*", "chat.test:1", true],
  ["a.test, Chat.Test", "chat.test:1", true],
  [".chat.test", "eu.chat.test:1", true],
  ["*.chat.test", "eu.chat.test:1", true],
  ["chat.test:1", "chat.test:1", true],
  ["10.0.0.0/8", "10.1.2.3:1", true],
  ["fd00::/8", "[fd00::5]:1", true],
  ["[fd00::5]", "[fd00::5]:1", true],
  ["chat.test:2", "chat.test:1", false],
  ["chat.test", "mychat.test:1", false],
  ["a.test,", "chat.test:1", false],
  ["10.0.0.0/,10.0.0.0/99", "10.1.2.3:1", false],
  ["", "localhost.test:1", false],
])("with no_proxy=%s, dialling %s directly is %s", ([list, address, direct]) => {
  for (const name of ["no_proxy", "NO_PROXY", "no_grpc_proxy"]) {
    expect(proxyFor(address, { https_proxy, [name]: list })?.address).toBe(
      direct ? undefined : "proxy.test:3128",
    );
  }
});
