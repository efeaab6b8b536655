// The scene around the plan in `npm run demo -- --web`: some chat rooms, and agents that need a person.
// No agent is real: a script posts for each, named by its role.

import { setTimeout as delay } from "node:timers/promises";

export const SESSION = "simulated-fleet";

const ROLES = ["planner", "lexer", "bench", "packager", "migration"];

/** Steps of `[role, kind, text, thread]`. A thread is named after the role that starts it. */
const OPENING = [
  [
    "planner",
    "note",
    "This fleet is **simulated**: a script plays every agent. Answer a question, and its agent will read your reply and carry on.",
  ],
  [
    "planner",
    "note",
    "I would split the old parser into a **lexer**, a **parser** and a **checker**.",
    "planner/split",
  ],
  [
    "lexer",
    "reply",
    'A trial of the lexer works, with these:\n\n```ts\ntype Token =\n  | { kind: "name"; text: string; span: Span }\n  | { kind: "number"; value: number; span: Span };\n```',
    "planner/split",
  ],
  [
    "migration",
    "question",
    "The `legacy_spans` table has 1.2M rows and no readers left. Drop it in this release, or keep it for one more?",
    "migration/spans",
  ],
  [
    "bench",
    "milestone",
    "First numbers for the trial lexer:\n\n| Input | Before | After |\n|---|--:|--:|\n| 10k lines | 412 ms | 96 ms |\n| 100k lines | 4.9 s | 0.9 s |",
    "bench/first",
  ],
  [
    "packager",
    "blocked",
    "`npm publish --dry-run` fails with **403**. The registry token seems to have expired.",
    "packager/token",
  ],
];

const ROOMS = {
  "build-events": {
    msgsCliff: 10,
    sender: "ci",
    bodies: [
      "build started",
      "unit tests passed",
      Buffer.from("1f8b0800000000000003cb48cdc9c9070086a61036", "hex"),
      "build finished",
    ],
  },
  releases: {
    metadata: "Release announcements",
    sender: "packager",
    bodies: ["0.4.0 is tagged.", "The changelog is on the wiki."],
  },
  support: {
    bytesCliff: 70,
    sender: "gateway",
    bodies: ['{"ticket":311,"state":"open"}', '{"ticket":311,"state":"closed"}'],
  },
};

const ON_THE_RELEASE = [
  ["indexer", "🎉", { reactsToSeq: 1 }],
  ["notifier", "🎉", { reactsToSeq: 1 }],
  ["notifier", "Does it list the dropped table?", { parentSeq: 2 }],
  ["packager", "Yes, under Upgrading.", { parentSeq: 2 }],
];

/** A second project, whose plan stands still: its holders wait for a person. */
const RELEASE = {
  project: "release",
  tasks: [
    { id: "schema", title: "Migrate the schema", files: ["db/schema.sql"] },
    { id: "dry-run", title: "Try the package on the registry", files: ["package.json"] },
    { id: "publish", title: "Publish 0.5.0", dependsOn: ["schema", "dry-run"] },
  ],
};

const pane = (role) => ({ session: SESSION, paneId: role, persona: role });

async function say(board, [role, kind, text, threadId]) {
  const { ordinal } = await board.post({ ...pane(role), kind, text, threadId });
  if (kind === "question")
    await board.setStatus({
      ...pane(role),
      state: "blocked",
      note: text,
      questionOrdinal: ordinal,
    });
}

/** Reads an agent's inbox for ever, and thanks any person who has written. */
async function answerPeople(board, role) {
  const me = { session: SESSION, paneId: role };
  for (;;) {
    const { posts } = await board.getInbox({ ...me, waitMs: 20_000 });
    if (posts.length === 0) continue;
    const fromPerson = posts.findLast(({ person }) => person);
    if (fromPerson) await delay(2000);
    await board.markRead({ ...me, ordinal: posts.at(-1).ordinal });
    if (!fromPerson) continue;
    await delay(1500);
    await say(board, [role, "reply", "Understood. Carrying on.", fromPerson.threadId]);
  }
}

async function fillRooms(chat) {
  for (const [room, { sender, bodies, ...settings }] of Object.entries(ROOMS)) {
    await chat.openRoom({ room });
    await chat.updateRoom({ room, ...settings });
    for (const body of bodies) await chat.append({ room, kind: 1, sender, body });
    for (const [behind, member] of ["indexer", "notifier", "archiver"].entries()) {
      await chat.joinRoom({ room, member });
      await chat.ack({ room, member, readSeq: bodies.length - behind });
    }
  }
  await chat.append({
    room: "releases",
    kind: 1,
    sender: "packager",
    body: "0.4.1 is tagged.",
    replacesSeq: 1,
  });
  for (const [sender, body, about] of ON_THE_RELEASE)
    await chat.append({ room: "releases", kind: 1, sender, body, ...about });
}

/** Sets the scene. */
export async function openFleet(board, chat) {
  await fillRooms(chat);
  for (const role of ROLES) await board.register(pane(role));
  await board.addTasks({ ...pane("planner"), ...RELEASE });
  for (const [role, id] of Object.entries({ migration: "schema", packager: "dry-run" }))
    await board.takeTask({ ...pane(role), project: RELEASE.project, id });
  for (const step of OPENING) await say(board, step);
  for (const role of ["planner", "lexer", "bench"]) await board.setStatus({ ...pane(role), state: "idle" });
}

/** Runs until a call fails. */
export function answerAsFleet(board) {
  return Promise.all(ROLES.map((role) => answerPeople(board, role)));
}
