import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startTwoFleets } from "./fleet.js";
import { planOn, refusalOf, startPlan } from "./plans.js";
import { STORES } from "./support.js";

test.for(STORES)(
  "on %s, every spelling of a path is one claim, as a name or as a file",
  async (store, { scope }) => {
    const plan = planOn(scope, await startPlan(scope, store), "/home/shop");
    await plan.claim("w1", [], { name: "src/cart.ts" });
    await plan.claim("w1", ["lib/**"]);
    const wishes = [
      { name: "./src/cart.ts" },
      { name: "lib/a.ts" },
      ...["src//cart.ts", "SRC\\Cart.ts", "/home/shop/src/cart.ts", " src/ ", ".", "lib/deep/a.ts"].map(
        (file) => ({
          files: ["free.ts", file],
        }),
      ),
    ];
    for (const wish of wishes)
      await expect(plan.claim("w2", [], wish), JSON.stringify(wish)).rejects.toMatchObject({
        reason: "CLAIM_HELD",
        metadata: { holder: "w1", lasting: "true" },
      });
    await plan.claim("w2", ["src/cart.tsx", "lib2"]);
    expect(await plan.claims()).toEqual(["w1 lib", "w2 lib2, src/cart.tsx", "w1 src/cart.ts"]);
  },
);

test("claims in different projects do not meet, and are all listed", async ({ scope }) => {
  const plan = await startPlan(scope);
  for (const project of ["shop", "blog", ""])
    await plan.claim(`in-${project}`, [], { name: "README.md", project });
  const listed = [];
  for await (const { project } of plan.client.listClaims({ pageSize: 1 })) listed.push(project);
  expect(listed.sort()).toEqual(["", "blog", "shop"]);
  expect((await plan.stock.listClaims({ project: "" })).claims).toMatchObject([{ paneId: "in-" }]);
});

test("the whole project covers a name that is a path, and not a plain word", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.claim("w1", [], { name: "staging-db" });
  await plan.claim("w2", ["."]);
  await plan.claim("w1", [], { name: "deploy" });
  expect(await refusalOf(plan.claim("w1", [], { name: "README.md" }))).toContain("CLAIM_HELD");
});

test("a path that would protect nothing is refused", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { files_bytes_max: 20 });
  await plan.claim("w1", ["a".repeat(15)], { name: "mine" });
  const cases = [
    [["src/*.ts"], "is a pattern"],
    [["{a,b}.ts"], "is a pattern"],
    [["/tmp/a.ts"], "outside the project"],
    [["a/../../b"], "outside the project"],
    [[" "], "is empty"],
    [["a\nb"], "control character"],
    [["b".repeat(21)], "files_bytes_max is 20"],
    [["b".repeat(15)], "no room for more files"],
  ];
  for (const [files, message] of cases)
    expect(await refusalOf(plan.claim("w1", files, { name: "mine" }))).toContain(message);
});

test("a release frees a whole claim or some of its files, and never says so of a file that stays held", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  await plan.add([{ id: "t", files: ["task.ts"] }]);
  await plan.take("w1");
  await plan.claim("w1", ["a", "b", "src/c", "src/d"]);
  await plan.claim("w1", ["lib"], { name: "parser" });
  await plan.claim("w1", ["docs"], { name: "./parser" });

  expect([await plan.release("w1", { name: "./a" }), await plan.release("w1", { files: ["src"] })]).toEqual([
    true,
    true,
  ]);
  expect(await plan.claims()).toEqual(["w1 ./parser", "w1 b", "w1 task.ts"]);
  expect(await refusalOf(plan.release("w1", { files: ["lib/x.ts"] }))).toContain(
    "part of the pane's claim on ./parser",
  );
  expect(await refusalOf(plan.release("w1", { name: "task.ts" }))).toContain("held for task t");
  expect(await refusalOf(plan.release("w2", { files: ["docs/x"] }))).toContain("CLAIM_HELD");
  expect([await plan.release("w1", { name: "parser" }), await plan.release("w1", { name: "docs" })]).toEqual([
    true,
    false,
  ]);
});

test("of panes that race on two replicas for sets of files with one in common, one gets all and the others none", async ({
  scope,
}) => {
  const replicas = (await startTwoFleets(scope)).map((fleet) => planOn(scope, fleet));
  const claims = range(1, 16).map((n) =>
    replicas[n % 2].claim(`w${n}`, [`own/${n}`, n % 3 ? "src/a.ts" : "src"]),
  );
  const won = (await Promise.allSettled(claims)).flatMap(({ value }) => value ?? []);
  expect(won).toHaveLength(1);
  expect(await replicas[0].claims()).toEqual([`${won[0].paneId} ${won[0].name}`]);
});

test("a report names the holder of each file that its pane is about to edit", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add([{ id: "t", files: ["src"] }]);
  await plan.take("w1");
  await plan.claim("w1", [], { name: "./README.md" });
  await plan.claim("w2", ["mine.ts"]);
  const edits = ["src/a.ts", "readme.md", "mine.ts", "free.ts", "../src/a.ts", ""].map((path) => ({
    project: "shop",
    path,
  }));
  const obstacles = async (paneId) =>
    (await plan.run(paneId, { paneId })("tool", { edits: [...edits, { project: "blog", path: "src/a.ts" }] }))
      .obstacles;

  expect(await obstacles("w2")).toMatchObject([
    { paneId: "w1", taskId: "t", files: ["src/a.ts"] },
    { paneId: "w1", files: ["readme.md"] },
  ]);
  expect(await obstacles("w1")).toMatchObject([{ paneId: "w2", files: ["mine.ts"] }]);
});

test("a worker's own claims on a task's files do not outstay the task, or let two panes edit them", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  await plan.add([{ id: "t", files: ["a.ts", "src/b.ts"] }]);
  await plan.take("w1");
  await plan.claim("w1", ["a.ts", "src"]);
  await plan.update("w1", "t", "review", { toPaneId: "r1" });
  const edits = ["a.ts", "src/b.ts", "src/c.ts"].map((path) => ({ project: "shop", path }));
  const denied = async (paneId) =>
    (await plan.run(paneId, { paneId })("tool", { edits })).obstacles.flatMap(({ files }) => files);

  expect(await plan.claims()).toEqual(["r1 a.ts, src/b.ts", "w1 src"]);
  expect([await denied("w1"), await denied("r1")]).toEqual([["a.ts", "src/b.ts"], ["src/c.ts"]]);
});
