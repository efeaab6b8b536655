import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { all } from "../client/support.js";
import { test } from "../support/test.js";
import { sharedFleets } from "./support.js";

const newFleet = sharedFleets();

/** The repositories "shop" and "blog", and "fix", a second worktree of the shop. Gives a path among them. */
function repositories(scope) {
  const root = realpathSync(scope.tempDir());
  const at = (path) => join(root, path);
  const git = (folder, ...args) =>
    execFileSync("git", ["-c", "user.name=Ann", "-c", "user.email=ann@example.com", ...args], {
      cwd: at(folder),
      env: { PATH: process.env.PATH, HOME: root },
      stdio: "ignore",
    });
  for (const name of ["shop", "blog"]) {
    mkdirSync(at(`${name}/src`), { recursive: true });
    for (const file of ["README.md", "Makefile", "src/cart.ts"]) writeFileSync(at(`${name}/${file}`), "");
    symlinkSync("src", at(`${name}/lib`));
    git(name, "init");
    git(name, "add", ".");
    git(name, "commit", "-m", "Start");
  }
  git("shop", "worktree", "add", at("fix"));
  return at;
}

const claimsOn = (fleet) => all(fleet.board.listClaims({ session: fleet.session }));

test("every spelling of a path is one file, in every worktree", async ({ scope }) => {
  const [fleet, at] = [newFleet(scope), repositories(scope)];
  const [ann, bob] = await Promise.all([
    fleet.mcp("ann", { cwd: at("shop") }),
    fleet.mcp("bob", { cwd: at("fix/src") }),
  ]);
  expect(await ann.call("claim", { name: "src/cart.ts" })).toBe(
    'You hold "src/cart.ts" until you release it.',
  );

  const spellings = [
    "./src/cart.ts",
    "src/../src//Cart.ts",
    "src\\cart.ts",
    "lib/cart.ts",
    "cart.ts",
    "src",
    "src/**",
  ];
  for (const path of [...spellings, at("fix/src/cart.ts"), at("shop/lib/cart.ts")]) {
    expect(await bob.fail("claim", { name: path }), path).toMatch(/held by ann/);
    expect(await bob.fail("claim", { files: ["README.md", path] }), path).toMatch(/held by ann.*Nothing was/);
  }
  expect(await bob.fail("claim", { files: "src" })).toMatch(
    /^"src" overlaps the claim "src\/cart.ts", held by/,
  );
  expect(await claimsOn(fleet)).toMatchObject([{ project: at("shop"), files: ["src/cart.ts"] }]);

  await bob.call("add_tasks", { tasks: [{ id: "a", files: [at("fix/lib/cart.ts")] }] });
  expect(await bob.call("take_task")).toMatch(/"src\/cart.ts" overlaps what ann holds/);
  expect(await ann.call("release", { name: at("fix/lib/cart.ts") })).toBe('Released "src/cart.ts".');
  expect(await bob.call("take_task")).toMatch(/claimed for you: "src\/cart.ts"/);
  expect(await bob.fail("release", { files: "src/cart.ts" })).toMatch(
    /^Not released: "src\/cart.ts" goes with task a, whose/,
  );
});

test("the claims and tasks of two repositories do not meet, and who says whose they are", async ({
  scope,
}) => {
  const [fleet, at] = [newFleet(scope), repositories(scope)];
  const [ann, bob] = await Promise.all([
    fleet.mcp("ann", { cwd: at("shop") }),
    fleet.mcp("bob", { cwd: at("blog") }),
  ]);

  for (const { call } of [ann, bob]) {
    await call("claim", { name: "README.md" });
    await call("add_tasks", { tasks: [{ id: "a" }] });
    expect(await call("take_task")).toMatch(/^You have taken task a/);
  }

  const who = await ann.call("who");
  const inBlog = `in project "${at("blog")}"`;
  expect(who).toMatch(/- ann \(you\): .*has task a, holds "README.md"$/m);
  expect(who).toContain(`has task a ${inBlog}, holds "README.md" ${inBlog}`);
  expect(await ann.call("tasks")).toBe("Tasks: 1 active.\n- a: active, held by you");
  expect(await ann.fail("claim", { files: at("blog/README.md") })).toMatch(/held by bob/);
  expect(await ann.fail("claim", { files: ["a.ts", at("blog/a.ts")] })).toMatch(/different repositories/);
  expect(await ann.fail("add_tasks", { tasks: { id: "b", files: "../blog/a.ts" } })).toMatch(
    /another repository/,
  );
  expect(await ann.fail("claim", { files: "../notes.md" })).toMatch(/not in your project/);
});

test("a name is a file if there is one or it looks like one, and otherwise only a name", async ({
  scope,
}) => {
  const [fleet, at] = [newFleet(scope), repositories(scope)];
  const { call, fail } = await fleet.mcp("ann", { cwd: at("shop") });

  for (const name of ["Makefile", "docs/new", "new.ts"])
    expect(await call("claim", { name })).not.toMatch(/only a name/);
  for (const name of ["deploy", "v1.2", "fix src/cart.ts", "https://example.com/a", at("port")])
    expect(await call("claim", { name }), name).toMatch(/only a name/);
  expect(await call("claim", { name: "src", files: "a.ts, b.ts", ttl_seconds: 630 })).toBe(
    'You hold "src" with "a.ts", "b.ts" for 10m.',
  );
  expect(await call("who", { name: "b.ts" })).toMatch(/holds "b.ts", /);

  mkdirSync(at("shop/deploy"));
  for (const name of ["deploy", "src"]) expect(await call("release", { name })).toBe(`Released "${name}".`);
  await call("release", { files: "." });
  expect((await claimsOn(fleet)).flatMap(({ files }) => files)).toEqual([]);
  expect(await fail("claim")).toBe("Give files, or a name.");
});

test("one server gives each of Codex's conversations the project that its hook reported", async ({
  scope,
}) => {
  const [fleet, at] = [newFleet(scope), repositories(scope)];
  const { call } = await fleet.mcp(undefined, { name: "codex-mcp-client", cwd: at("shop") });
  for (const name of ["shop", "blog"]) {
    const place = { folder: at(name), project: at(name) };
    await fleet.board.report({ session: fleet.session, event: "start", conversation: name, ...place });
  }

  for (const name of ["shop", "blog"]) {
    const thread = { _meta: { threadId: name } };
    await call("claim", { files: ["lib/cart.ts", at(`${name}/README.md`)] }, thread);
    await call("add_tasks", { tasks: [{ id: name }] }, thread);
    expect(await call("tasks", {}, thread)).toBe(`Tasks: 1 ready.\n- ${name}: ready`);
  }

  const held = (await claimsOn(fleet)).map(({ project, files }) => [project, ...files]).sort();
  expect(held).toEqual(["blog", "shop"].map((name) => [at(name), "README.md", "src/cart.ts"]));
});

test("a path that would protect nothing is refused with its right spelling", async ({ scope }) => {
  const [fleet, at] = [newFleet(scope), repositories(scope)];
  const { call, fail } = await fleet.mcp("ann", { cwd: at("fix") });

  for (const path of ["src/cart.ts:10-20", "src/cart.ts (new)", "src/cart.ts,web/p.ts", "shop/src/cart.ts"]) {
    for (const given of [{ name: path }, { files: [path] }])
      expect(await fail("claim", given)).toContain('Give "src/cart.ts"');
    expect(await fail("add_tasks", { tasks: [{ id: "a", files: [path] }] })).toContain('Give "src/cart.ts"');
  }

  expect(await claimsOn(fleet)).toEqual([]);
  await call("claim", { files: ["app/(shop)/[id].tsx", "src"] });
  expect(await fail("release", { files: "src/cart.ts" })).toMatch(
    /^Not released: .* goes with your claim "app.*src", so/,
  );
});
