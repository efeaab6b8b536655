// A simulated fleet for `npm run demo -- --web`. No agent is real: a script posts for each, named by its role.

import { setTimeout as delay } from "node:timers/promises";

export const SESSION = "simulated-fleet";

const ROLES = "planner lexer parser checker tests docs bench reviewer packager fuzzer triage migration".split(
  " ",
);
const CLAIMS = {
  lexer: "src/lexer.ts",
  parser: "src/parser.ts",
  migration: "db/schema.sql",
  docs: "docs/syntax.md",
};

/** What each role says when it has nothing to answer. `#` becomes a number. */
const ROUTINE = {
  lexer: ["Template strings are tokenised. # cases to go.", "Moved # keywords into one table."],
  parser: ["Error recovery now resumes at the next statement in # more places."],
  checker: ["Narrowing holds through # of the new branches."],
  tests: ["Ran the suite again: all green, # new cases.", "Added # cases for nested `match` arms."],
  docs: ["Rewrote # examples in the syntax guide."],
  bench: ["Parsing the corpus is #% faster than at the start of the day."],
  reviewer: ["Read # commits. Nothing to add."],
};

/** Steps of `[role, kind, text, thread]`. A thread is named after the role that starts it. */
const OPENING = [
  [
    "planner",
    "note",
    "This fleet is **simulated**: a script plays every agent. Answer a question, and its agent will read your reply and carry on.",
  ],
  [
    "planner",
    "task",
    "Split the old parser into three stages:\n\n1. **lexer**: tokens and source spans\n2. **parser**: the tree, with error recovery\n3. **checker**: names and types\n\nClaim a file before you touch it.",
    "planner/split",
  ],
  ["lexer", "reply", "Taking `src/lexer.ts`.", "planner/split"],
  ["parser", "reply", "Taking `src/parser.ts`. I need the token names first.", "planner/split"],
  ["fuzzer", "note", "Starting a long run on the old parser."],
  ["checker", "reply", "I will stub the tree until it settles.", "planner/split"],
  ["triage", "task-done", "Closed the 14 reports that the new lexer makes obsolete."],
  [
    "migration",
    "question",
    "The `legacy_spans` table has 1.2M rows and no readers left. Drop it in this release, or keep it for one more?",
    "migration/spans",
  ],
  [
    "bench",
    "milestone",
    "First numbers for the new lexer:\n\n| Input | Before | After |\n|---|--:|--:|\n| 10k lines | 412 ms | 96 ms |\n| 100k lines | 4.9 s | 0.9 s |",
    "bench/first",
  ],
  ["reviewer", "reply", "Good. Please add a file with very long lines.", "bench/first"],
  [
    "packager",
    "blocked",
    "`npm publish --dry-run` fails with **403**. The registry token seems to have expired.",
    "packager/token",
  ],
  [
    "lexer",
    "reply",
    'The token names are pushed:\n\n```ts\ntype Token =\n  | { kind: "name"; text: string; span: Span }\n  | { kind: "number"; value: number; span: Span };\n```',
    "planner/split",
  ],
  ["parser", "reply", "Thanks, that unblocks me.", "planner/split"],
];
const LATER_QUESTIONS = [
  ["docs", "Should the guide still describe the old `case` syntax?"],
  ["tests", "One snapshot differs only in whitespace. May I update it?"],
  ["checker", "Is an unused import an error or a warning?"],
];
const QUESTION_EVERY_BEATS = 40;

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
    bodies: ["0.4.0 is tagged.", "The changelog is in docs/changes.md."],
  },
  support: {
    bytesCliff: 70,
    sender: "gateway",
    bodies: ['{"ticket":311,"state":"open"}', '{"ticket":311,"state":"closed"}'],
  },
};

const pick = (items) => items[Math.floor(Math.random() * items.length)];
const pane = (role) => ({ session: SESSION, paneId: role, persona: role });

async function say(board, [role, kind, text, threadId]) {
  const { ordinal } = await board.post({ ...pane(role), kind, text, threadId });
  if (kind === "question")
    await board.setStatus({
      ...pane(role),
      state: "blocked",
      note: text.slice(0, 80),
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
}

/** Sets the scene. */
export async function openFleet(board, chat) {
  await fillRooms(chat);
  for (const role of ROLES) await board.register(pane(role));
  for (const step of OPENING) await say(board, step);
  for (const [role, name] of Object.entries(CLAIMS)) {
    await board.claim({ session: SESSION, paneId: role, name, ttlMs: 3_600_000 });
  }
  await board.setStatus({ ...pane("planner"), state: "idle", note: "Waiting for the three stages" });
}

/** Plays until a call fails. The fuzzer never speaks again, so in time the board reports it as silent. */
export function playFleet(board) {
  const chatter = async () => {
    for (let beat = 1; ; beat++) {
      await delay(2000 + Math.random() * 3000);
      const [asker, question] = LATER_QUESTIONS[beat / QUESTION_EVERY_BEATS - 1] ?? [];
      if (asker) await say(board, [asker, "question", question, `${asker}/question`]);
      const agents = [];
      for await (const agent of board.listAgents({ session: SESSION })) agents.push(agent);
      const { paneId } = pick(agents.filter(({ paneId, state }) => paneId in ROUTINE && state !== "blocked"));
      await say(board, [paneId, "note", pick(ROUTINE[paneId]).replace("#", 2 + (beat % 17))]);
    }
  };
  return Promise.all([
    chatter(),
    ...ROLES.filter((role) => role !== "fuzzer").map((role) => answerPeople(board, role)),
  ]);
}
