import { configDefaults, defineConfig } from "vitest/config";
import { filesWithNoBroker } from "./test/support/broker-use.js";
import { builtCode } from "./test/support/built-code.js";

const ALL = ["{packages,services}/*/src/**/*.test.ts", "test/**/*.test.ts"];
/** These kill, freeze, flood or damage something, wait for an expiry, or need a browser. Apart, they keep `npm test` quick. */
const SLOW = [
  "test/{backup,broker,cluster,compact,migrate,restore}/**/*.test.ts",
  "test/samples/{chat-jetstream,chat-v1-rooms}/*.test.ts",
  "test/board/{broker-versions,expiry,faults,intake,memory,record,replaced-buckets,replicas,rivals}.test.ts",
  "test/board/{large-sessions,task-keeping}.test.ts",
  "test/board/task-faults*.test.ts",
  "test/agents/{setup,doctor}.test.ts",
  "test/cli/board-notify.test.ts",
  "test/mcp/panes.test.ts",
  "test/chat/{damage,disk-faults,durability,lost-writes,neighbours,signals,slow-callers}.test.ts",
  "test/store/{compaction-space,full-disk,halts,other-systems}.test.ts",
  "test/client/{cancelling,failover,signal-flood,tasks}.test.ts",
  "test/package/{examples,messenger,messenger-page}.test.ts",
  "test/web/{replicas,page/*}.test.ts",
  "test/storage/postgres-work.test.ts",
  "test/feed/{forgetting,lost-history,poison,positions,restarts,restore,round-trips,workers}.test.ts",
];

/** These replace modules, as `vi.mock` does, so each has a worker of its own. They start first, which suits the long simulations. */
const ALONE = [
  "packages/cli/src/chat/export-file.test.ts",
  "services/chat-store/src/rpc/list-work.test.ts",
  "services/chat-store/src/storage/embedded/layout/work.test.ts",
  "test/simulation/**/*.test.ts",
];

/** With no mode, as in `npx vitest run FILE`, every file can run. */
function filesOf(mode) {
  if (mode === "quick") return { include: ALL, exclude: SLOW };
  if (mode === "slow") return { include: SLOW, exclude: [] };
  return { include: ALL, exclude: mode === "broker-only" ? filesWithNoBroker() : [] };
}

const EVERY_FILE = {
  setupFiles: ["test/support/before-each-file.ts"],
  // Built workspaces load as Node loads them, so that each class has one identity.
  server: { deps: { external: [/\/dist\//] } },
  // These bound a hang. No test asserts a speed.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 25 } },
};

export default defineConfig(({ mode }) => {
  const { include, exclude } = filesOf(mode);
  // A worker keeps its modules, its browser and its warm processes from one file to the next.
  const shared = {
    name: "shared",
    isolate: false,
    include,
    exclude: [...configDefaults.exclude, ...exclude, ...ALONE],
  };
  const alone = { name: "alone", include: mode === "slow" ? [] : ALONE, exclude };
  return {
    test: {
      globalSetup: ["test/support/nats-binary.ts", "test/support/warm/bundle.ts"],
      // Four keep two cores busy while tests wait for a restart or an expiry. The slow files bring more load of their own.
      maxWorkers: mode === "quick" ? 4 : 2,
      projects: [
        // The scripts that give a mode build first. A file that is run by hand sees an edit at once.
        { plugins: mode === "test" ? [] : [builtCode], test: { ...EVERY_FILE, ...shared } },
        { test: { ...EVERY_FILE, ...alone } },
      ],
    },
  };
});
