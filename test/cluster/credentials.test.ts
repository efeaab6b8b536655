import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { makeCertificates } from "../access/support.js";
import { bodiesOf, keyed, message } from "../chat/support.js";
import { giveToServer } from "../support/postgres-programs.js";
import { startPostgres } from "../support/postgres-server.js";
import { test } from "../support/test.js";
import { createReplica, healthIs, PATIENT, startReplica, until } from "./support.js";

const room = "lobby";
const outputOf = ({ child }) => child.stdout + child.stderr;

/** A replica that cannot get in waits, since the cause may be put right at the server. Gives its output. */
async function expectTurnedAway(scope, url, rows, cause) {
  const replica = await createReplica(scope, url, { ...PATIENT, ...rows });
  await replica.start();
  await expect
    .poll(() =>
      replica.logs
        .filter(({ level }) => level !== "info")
        .map((line) => JSON.stringify(line))
        .join(),
    )
    .toMatch(cause);
  expect(await replica.chat.health()).toBe("NOT_SERVING");
  await expect(replica.chat.listRooms()).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  return outputOf(replica);
}

async function startWithPassword(scope, password) {
  const database = await startPostgres(scope, { hba: ["host all all 127.0.0.1/32 scram-sha-256"] });
  await database.query(`alter role postroom password '${password}'`);
  return database;
}

test("a password comes from the URL or a file, a wrong one is refused, and none is shown", async ({
  scope,
}) => {
  const database = await startWithPassword(scope, "sesame 100%@");
  const withPassword = (password) => database.url.replace("@", `:${encodeURIComponent(password)}@`);
  const file = join(scope.tempDir(), "password");
  writeFileSync(file, "sesame 100%@\n");
  const rows = { ...PATIENT, log_level: "debug" };

  const [byUrl, byFile, refusal] = await Promise.all([
    startReplica(scope, withPassword("sesame 100%@"), rows),
    startReplica(scope, database.url, { ...rows, postgres_password_file: file }),
    expectTurnedAway(scope, withPassword("sesame not"), rows, /password authentication failed/),
  ]);

  await byUrl.chat.openRoom({ room });
  expect(await byFile.chat.append(message(room, "in"))).toMatchObject({ seq: 1 });
  expect([outputOf(byUrl), outputOf(byFile), refusal, database.log].join()).not.toContain("sesame");
});

test("a replica names a password that was changed, and takes up the new one from its file", async ({
  scope,
}) => {
  const database = await startWithPassword(scope, "sesame");
  const file = join(scope.tempDir(), "password");
  writeFileSync(file, "sesame");
  const replica = await startReplica(scope, database.url, { ...PATIENT, postgres_password_file: file });
  await replica.chat.openRoom({ room });

  await database.query("alter role postroom password 'barley'");
  await database.restart("SIGINT");
  await healthIs(replica, "NOT_SERVING");
  await replica.child.printed(/password authentication failed/);
  await expect
    .poll(() => replica.chat.listRooms().catch((error) => error.message))
    .toMatch(/^STORE_UNAVAILABLE: .*password authentication failed/);

  writeFileSync(file, "barley");
  await healthIs(replica, "SERVING");
  expect(await replica.chat.append(message(room, "in"))).toMatchObject({ seq: 1 });
  expect(outputOf(replica)).not.toMatch(/sesame|barley/);
});

test("no body reaches the replica's log or the server's, even when a write fails", async ({ scope }) => {
  const database = await startPostgres(scope);
  const replica = await startReplica(scope, database.url, { ...PATIENT, log_level: "debug" });
  const { chat } = replica;
  const mark = Buffer.from("quince-42");
  const append = (n) => chat.append(keyed(room, `${n}`, { body: Buffer.from(`${mark}!`.repeat(30)) }));
  await chat.openRoom({ room });
  await append(1);

  await database.query(`
    create function public.fail() returns trigger language plpgsql as 'begin raise internal_error; end';
    create trigger fail before insert on postroom.messages for each row execute function public.fail()`);
  await expect(append(2)).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  await database.query("drop trigger fail on postroom.messages");
  await until("the write is stored", () => append(2));
  expect(await bodiesOf(chat, room)).toHaveLength(2);
  await replica.child.kill("SIGTERM");

  expect(database.log).toContain("internal_error");
  const printed = (outputOf(replica) + database.log).replace(/[\s,]/g, "");
  const forms = [mark.toString(), mark.toString("base64"), mark.toString("hex"), mark.join("")];
  expect(forms.filter((form) => printed.includes(form))).toEqual([]);
});

test.for([
  ["log_statement", "all"],
  ["log_parameter_max_length_on_error", -1],
])("a server that would log bodies by its %s is warned of", async ([name, value], { scope }) => {
  const database = await startPostgres(scope, { settings: { [name]: value } });
  const replica = await startReplica(scope, database.url, PATIENT);

  const warnings = () => replica.logs.flatMap(({ level, msg }) => (level === "warn" ? msg : []));
  await expect.poll(() => warnings().join()).toContain("log_parameter_max_length");
});

/** A server that takes only TLS, with a certificate for "localhost" alone. `options` go to its line in pg_hba.conf. */
async function startTlsServer(scope, options = "") {
  const { files } = makeCertificates(scope, "DNS:localhost");
  chmodSync(files.key, 0o600);
  await giveToServer(dirname(files.key));
  const database = await startPostgres(scope, {
    settings: { ssl: "on", ssl_cert_file: files.cert, ssl_key_file: files.key, ssl_ca_file: files.ca },
    hba: [`hostssl all all 127.0.0.1/32 trust ${options}`, "host all all all reject"],
  });
  return { files, byAddress: database.url, byName: database.url.replace("127.0.0.1", "localhost") };
}

test("TLS verifies the server's authority and name, unless sslmode is no-verify", async ({ scope }) => {
  const { files, byAddress, byName } = await startTlsServer(scope);
  const trusting = { ...PATIENT, postgres_tls_ca: files.ca };

  // A loopback host needs no TLS, so here it is an authority or an sslmode that asks for it.
  const unfit = [
    [`${byName}?sslmode=require`, {}],
    [byName, { postgres_tls_ca: makeCertificates(scope).files.ca }],
    [byAddress, trusting],
  ];
  await Promise.all(unfit.map(([url, rows]) => expectTurnedAway(scope, url, rows, /certificate/)));

  const [verified, unverified] = await Promise.all([
    startReplica(scope, byName, trusting),
    startReplica(scope, `${byAddress}?sslmode=no-verify`, PATIENT),
  ]);
  await verified.chat.openRoom({ room });
  expect(await unverified.chat.append(message(room, "in"))).toMatchObject({ seq: 1 });
});

test("a server that offers no TLS is refused where TLS is asked for", async ({ scope }) => {
  const { url } = await startPostgres(scope);

  await expectTurnedAway(scope, `${url}?sslmode=require`, {}, /SSL|TLS/);
});

test("a server that asks for a certificate is given the replica's", async ({ scope }) => {
  const { files, byName } = await startTlsServer(scope, "clientcert=verify-ca");
  const rows = { ...PATIENT, postgres_tls_ca: files.ca };

  await expectTurnedAway(scope, byName, rows, /certificate/);
  const { chat } = await startReplica(scope, byName, {
    ...rows,
    postgres_tls_cert: files.cert,
    postgres_tls_key: files.key,
  });
  expect((await chat.openRoom({ room })).room).toMatchObject({ name: room });
});
