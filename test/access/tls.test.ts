import { expect } from "vitest";
import { postroom } from "../cli/support.js";
import { all, boardClient, chatClient } from "../client/support.js";
import { Service, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { makeCertificates } from "./support.js";

const USES = {
  "chat-store": { list: (scope, options) => chatClient(scope, options).listRooms(), command: "chat rooms" },
  board: { list: (scope, options) => boardClient(scope, options).listSessions(), command: "board sessions" },
};

test.for(Object.keys(USES))(
  "%s serves TLS, and with a client CA only that CA's clients",
  async (name, { scope }) => {
    const [{ files, pem }, other] = [makeCertificates(scope), makeCertificates(scope)];
    const server = await startService(scope, name, { tls_cert: files.cert, tls_key: files.key });
    const address = server.address.replace("127.0.0.1", "localhost");
    const call = (tls) => all(USES[name].list(scope, { address: address, tls, waitForServer: false }));
    const unreachable = { name: "CallError", code: 14 };

    expect(await call({ ca: pem.ca })).toEqual([]);
    await expect(call(false)).rejects.toMatchObject(unreachable);
    await expect(call({ ca: other.pem.ca })).rejects.toThrow(/certificate/);

    await server.restart("SIGKILL", { tls_client_ca: files.ca });
    expect(await call(pem)).toEqual([]);
    await expect(call({ ca: pem.ca })).rejects.toMatchObject(unreachable);
    await expect(call({ ...other.pem, ca: pem.ca })).rejects.toMatchObject(unreachable);

    const args = [...USES[name].command.split(" "), "--json", "--address", address, "--tls-ca", files.ca];
    const env = { POSTROOM_TLS_CERT: files.cert, POSTROOM_TLS_KEY: files.key };
    expect(await postroom(scope, args, { env })).toEqual({ code: 0, stdout: "", stderr: "" });
  },
);

test("a key that does not fit its certificate stops the start with one line", async ({ scope }) => {
  const rows = { tls_cert: makeCertificates(scope).files.cert, tls_key: makeCertificates(scope).files.key };

  const child = (await Service.create(scope, "chat-store", rows)).spawn();

  expect(await child.exited).toBe(1);
  expect(child.stderr).toMatch(/^cannot use tls_cert and tls_key: .*\n$/);
});
