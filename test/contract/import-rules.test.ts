import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

const [CHAT, BOARD] = ["services/chat-store/src", "services/board/src"];

/** For each folder, imports that the linter must refuse and imports that it must allow. */
const RULES = {
  "packages/contracts/src": { refused: ["@postroom/shared/text", "nats"], allowed: ["@grpc/grpc-js"] },
  "packages/shared/src": {
    refused: ["@postroom/server/log", "@postroom/client", "../../server/src/log.js"],
    allowed: ["@postroom/contracts/chat"],
  },
  "packages/client/src": { refused: ["@postroom/server/log"], allowed: ["@postroom/shared/conf/load"] },
  "packages/server/src": {
    refused: ["@postroom/store/format", "@postroom/board/definition", "nats", "nats/lib/mod.js", "lmdb"],
    allowed: ["@postroom/shared/text"],
  },
  "packages/broker/src": { refused: ["@postroom/server/log", "lmdb"], allowed: ["nats"] },
  "packages/store/src": { refused: ["@postroom/broker/link", "nats"], allowed: ["lmdb"] },
  "packages/cli/src": {
    refused: ["nats", "lmdb", "@postroom/chat-store/storage/embedded/layout/row"],
    allowed: ["@postroom/board/definition", "@postroom/client"],
  },
  [`${CHAT}/rpc`]: {
    refused: [
      "@postroom/board/conf",
      "@postroom/cli/main",
      "nats",
      "lmdb",
      "../storage/embedded/layout/row.js",
    ],
    allowed: ["@postroom/server/rpc/frame", "../storage/room-view.js"],
  },
  [`${CHAT}/storage/embedded`]: { refused: ["nats"], allowed: ["lmdb", "./layout/row.js"] },
  [`${CHAT}/storage/postgres`]: { refused: ["nats", "lmdb", "../embedded/layout/row.js"], allowed: ["pg"] },
  [`${CHAT}/migrate/jetstream`]: {
    refused: ["nats", "lmdb"],
    allowed: ["@postroom/broker/link", "../../storage/embedded/layout/row.js"],
  },
  [`${CHAT}/rules`]: {
    refused: ["node:fs", "pino", "../storage/storage.js", "@postroom/shared/conf/load"],
    allowed: ["./room.js", "@postroom/shared/refusal"],
  },
  [`${BOARD}/session`]: {
    refused: ["@postroom/chat-store/conf", "../../../chat-store/src/conf.js", "nats", "lmdb"],
    allowed: ["@postroom/store/format"],
  },
  [`${BOARD}/record/embedded`]: { refused: ["nats", "@postroom/chat-store/conf"], allowed: ["lmdb"] },
  [`${BOARD}/model`]: { refused: ["node:net", "../record/record.js"], allowed: ["./post.js"] },
};

/** Lints `files` (their text, by path) under the project's settings, and gives those that `rule` refuses. */
function refusedBy(scope, rule, files) {
  const root = scope.tempDir();
  for (const name of ["biome.json", ".gitignore"]) copyFileSync(join(repoRoot, name), join(root, name));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const args = ["lint", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(join(repoRoot, "node_modules/.bin/biome"), args, {
    cwd: root,
    encoding: "utf8",
  });
  const errors = stdout.split("\n").filter((line) => line.startsWith(`::error title=lint/${rule},`));
  return Object.keys(files).filter((path) => errors.some((line) => line.includes(`${path},`)));
}

test("the linter refuses imports that run the wrong way, and allows the others", ({ scope }) => {
  const files = {};
  for (const [folder, sources] of Object.entries(RULES)) {
    for (const verdict of ["refused", "allowed"]) {
      for (const source of sources[verdict]) {
        files[`${folder}/${verdict}-${source.replace(/\W/g, "-")}.ts`] = `import { x } from "${source}";\n`;
      }
    }
  }
  expect(refusedBy(scope, "style/noRestrictedImports", files)).toEqual(
    Object.keys(files).filter((path) => path.includes("/refused-")),
  );
});

test("the linter refuses a circle of imports, even of types", ({ scope }) => {
  const files = {
    [`${BOARD}/a.ts`]: 'import type { B } from "./b.js";\nexport type A = B[];\n',
    [`${BOARD}/b.ts`]: 'import type { A } from "./a.js";\nexport type B = { a: A };\n',
  };
  expect(refusedBy(scope, "suspicious/noImportCycles", files)).toEqual(Object.keys(files));
});
