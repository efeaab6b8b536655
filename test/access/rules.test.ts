import { status } from "@grpc/grpc-js";
import { expect } from "vitest";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { SERVICES, startGuarded } from "./support.js";

const RULES = {
  "chat-store": {
    look: [
      "GetRoom",
      "ListRooms",
      "Fetch",
      "CallStream",
      "Subscribe",
      "SubscribeInbox",
      "ListMembers",
      "ListInbox",
      "ListConversations",
      "GetBadges",
      "ListDevices",
      "ListGroups",
    ],
    read: ["Ack", "Consume", "CommitPosition"],
    write: [
      "OpenRoom",
      "UpdateRoom",
      "Append",
      "AppendStream",
      "JoinRoom",
      "LeaveRoom",
      "UpdateMember",
      "Signal",
      "DeleteMessage",
      "CloseRoom",
      "ReopenRoom",
      "ForgetDevice",
    ],
    admin: [
      "AuditRoom",
      "ExportRoom",
      "ExportMember",
      "ImportRoom",
      "ExportMarkers",
      "ImportMarkers",
      "EraseMessages",
      "EraseMember",
      "TrimRoom",
      "DestroyRoom",
      "Compact",
      "DeleteGroup",
      "ExportGroup",
      "ImportGroup",
    ],
  },
  board: {
    read: [],
    look: [
      "GetRoster",
      "GetStats",
      "ListThreads",
      "GetThread",
      "ListPosts",
      "Watch",
      "ListSessions",
      "ListAgents",
      "GetInbox",
      "ListClaims",
      "ListTasks",
      "ListQuestions",
      "ListNeeds",
      "ListEvents",
    ],
    write: [
      "Post",
      "Register",
      "RetainRoster",
      "SetStatus",
      "MarkRead",
      "Report",
      "AwaitWake",
      "Claim",
      "Release",
      "AddTasks",
      "TakeTask",
      "UpdateTask",
    ],
    admin: ["ExportSession", "ImportSession", "DeleteSession"],
  },
};
/** These name no room or session. prefixes.test.ts shows that they leave out what a token may not see. */
const FILTERED = [
  "EraseMember",
  "ExportMember",
  "GetBadges",
  "ListDevices",
  "ListRooms",
  "ListConversations",
  "SubscribeInbox",
  "ListInbox",
  "ListSessions",
  "ForgetDevice",
  "ListGroups",
];
/** These are refused to every token that has prefixes, as all of this test's do. */
const WHOLE_STORE = ["Compact", "ExportMarkers", "ImportMarkers"];
const LEVELS = ["look", "read", "write", "admin"];

/** Calls a method about `name`, and says whether it was "allowed" or which access refusal it met. */
async function verdict(client, method, name) {
  const request = {
    room: name,
    session: name,
    group: name,
    prefix: name,
    member: "m",
    appends: [{ room: name, kind: 1, sender: "s" }],
    calls: [{ request: { case: "fetch", value: { room: name } } }],
  };
  const answer = await firstAnswer(client[method.localName], method.methodKind, request).catch(
    (error) => error,
  );
  const reason =
    answer.reason ?? answer.results?.[0].refusal?.reason ?? answer.answers?.[0].outcome.value.reason;
  if (!reason) expect(answer.code ?? status.OK, method.name).toBe(status.OK);
  return ["UNAUTHENTICATED", "FORBIDDEN"].includes(reason) ? reason : "allowed";
}

function firstAnswer(call, kind, request) {
  if (kind === "unary") return call(request);
  if (kind === "client_streaming") return call().end(request).response;
  const stream = kind === "server_streaming" ? call(request) : call().end(request);
  return Promise.race([record(stream).ended, new Promise((resolve) => stream.once("data", resolve))]);
}

test.for(Object.keys(SERVICES))(
  "every RPC of %s needs a token, its level and a covered name",
  async (name, { scope }) => {
    const service = SERVICES[name];
    const grants = Object.fromEntries(LEVELS.map((level) => [level, [level, "ours-"]]));
    const { address, tokens } = await startGuarded(scope, name, { root: ["admin"], ...grants });
    const as = (token) => stockClient(scope, service, address, { token });
    const [nobody, stranger, root, ...holders] = [
      undefined,
      "postroom_unknown",
      ...Object.values(tokens),
    ].map(as);
    // A group's rule goes by its prefix, so the group must exist.
    await root.importGroup?.().end({ group: "theirs-1", prefix: "theirs-1" }).response;

    for (const method of service.methods) {
      const needed = LEVELS.findIndex((level) => RULES[name][level].includes(method.name));
      expect(needed, `${method.name} has no access rule in this test`).toBeGreaterThanOrEqual(0);
      const verdicts = {
        nobody: await verdict(nobody, method, "ours-1"),
        stranger: await verdict(stranger, method, "ours-1"),
        levels: await Promise.all(holders.map((holder) => verdict(holder, method, "ours-1"))),
        foreign: await verdict(holders.at(-1), method, "theirs-1"),
      };
      expect(verdicts, method.name).toEqual({
        nobody: "UNAUTHENTICATED",
        stranger: "UNAUTHENTICATED",
        levels: LEVELS.map((_, level) =>
          level < needed || WHOLE_STORE.includes(method.name) ? "FORBIDDEN" : "allowed",
        ),
        foreign: FILTERED.includes(method.name) ? "allowed" : "FORBIDDEN",
      });
    }
    expect(await nobody.health()).toBe("SERVING");
  },
);

test("a token that only looks can neither ack inside a stream nor take a device's place", async ({
  scope,
}) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", { root: ["admin"], eye: ["look"] });
  const [root, eye] = [tokens.root, tokens.eye].map((token) =>
    stockClient(scope, SERVICES["chat-store"], address, { token }),
  );
  const reader = { room: "lobby", member: "bob" };
  await root.openRoom({ room: "lobby" });

  const acks = { calls: [{ request: { case: "ack", value: reader } }] };
  const { answers } = await firstAnswer(eye.callStream, "bidi_streaming", acks);
  expect(answers[0].outcome.value.reason).toBe("FORBIDDEN");
  for (const subscribe of [eye.subscribe, eye.subscribeInbox])
    expect((await record(subscribe({ ...reader, device: "phone" })).ended).reason).toBe("FORBIDDEN");
});
