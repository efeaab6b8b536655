import { apply } from "@postroom/cli/agent/setup/apply";
import { settingsFor } from "@postroom/cli/agent/setup/settings";
import fc from "fast-check";
import { afterEach, expect, vi } from "vitest";
import { test } from "../support/test.js";
import { group, homeWith } from "./setup-home.js";

const settingsAt = (script, address) => settingsFor(script, { address, session: "default", timeout: 1 });
const FIRST = settingsAt("/Ann's $HOME/#1 *é/postroom.js", "[::1]:7");
const SECOND = settingsAt("/opt/postroom/bin/postroom.js", "127.0.0.1:8");

const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const groups = fc.subarray([group("say done"), { matcher: "Bash", ...group("lint") }, { hooks: [] }]);
const hooks = some({ Stop: groups, PostToolUse: groups, Other: groups });
const json = (value) =>
  fc.oneof(
    { weight: 1, arbitrary: fc.constantFrom("", "{ }", "{\n}") },
    {
      weight: 6,
      arbitrary: fc
        .tuple(value, fc.constantFrom(0, 2, 4, "\t"))
        .map(([held, indent]) => JSON.stringify(held, null, indent)),
    },
  );
const toml = fc
  .subarray([
    "#:schema config.json",
    "# mine",
    "mcp_optional_startup_grace_ms = 10000",
    "thread_unload_delay_secs = 30",
    'model = "a"  # why',
    'notes = """\n[mcp_servers.postroom]\n"""',
    "",
    "[mcp_servers]",
    '  [mcp_servers.other]\n  command = "x"',
    "[hooks.state]",
    "[[skills.config]]\nsize = 9_007_199_254_740_993",
    "# the end",
  ])
  .map((lines) => lines.join("\n"));

/** A file as editors save it, or none. */
const saved = (text) =>
  fc.option(
    fc
      .tuple(
        fc.constantFrom("", "\ufeff"),
        text,
        fc.constantFrom("", "\n", "\n\n"),
        fc.constantFrom("\n", "\r\n"),
      )
      .map(([bom, body, end, lineEnd]) => (bom + body + end).replaceAll("\n", lineEnd)),
  );

const FILES = {
  claude: fc.record({
    "settings.json": saved(json(some({ hooks, permissions: some({ allow: fc.subarray(["Read"]) }) }))),
    ".claude.json": saved(json(some({ mcpServers: some({ other: fc.constant({}) }), tips: fc.nat() }))),
  }),
  codex: fc.record({ "config.toml": saved(toml), "hooks.json": saved(json(some({ hooks }))) }),
};

afterEach(() => vi.unstubAllEnvs());

test.for(["claude", "codex"])(
  "however %s's files were saved, two writes and an undo give back their bytes",
  (program, { scope }) => {
    const check = (drawn) => {
      const files = Object.fromEntries(Object.entries(drawn).filter(([, text]) => text !== null));
      const home = homeWith(scope, files);
      vi.stubEnv("CLAUDE_CONFIG_DIR", home.path("."));
      vi.stubEnv("CODEX_HOME", home.path("."));

      apply(program, FIRST);
      apply(program, SECOND);

      expect(apply(program, SECOND)).toEqual([]);
      for (const name of Object.keys(drawn)) {
        expect(JSON.stringify(home.parsed(name))).toContain("127.0.0.1:8");
        expect(home.text(name)).not.toContain("[::1]");
        if (files[name]?.includes("\r\n")) expect(home.text(name)).not.toMatch(/(?<!\r)\n/);
      }
      apply(program, "undo");
      expect(home.files()).toEqual(files);
    };
    fc.assert(fc.property(FILES[program], check), { seed: 22, numRuns: 40 });
  },
);
