import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";
import { postroom } from "../cli/support.js";

export const SETTINGS = ".claude/settings.json";
export const STATE = ".claude.json";
export const CONFIG = ".codex/config.toml";
export const HOOKS = ".codex/hooks.json";

/** A group with one hook. */
export const group = (command, fields) => ({ hooks: [{ type: "command", command, ...fields }] });

/** A home folder with these files, and a PATH with nothing but its `bin`. An object is saved as JSON. */
export function homeWith(scope, files = {}) {
  const home = realpathSync(scope.tempDir());
  const cwd = realpathSync(scope.tempDir());
  const env = { HOME: home, PATH: join(home, "bin"), CLAUDE_CONFIG_DIR: undefined, CODEX_HOME: undefined };
  const path = (name) => join(home, name);
  const text = (name) => readFileSync(path(name), "utf8");
  const put = (name, content, mode) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(path(name), isRaw ? content : `${JSON.stringify(content, null, 2)}\n`, { mode });
  };
  for (const [name, content] of Object.entries(files)) put(name, content);
  return {
    cwd,
    path,
    text,
    put,
    edit: (name, from, to) => put(name, text(name).replace(from, to)),
    parsed(name) {
      const bare = text(name).replace(/^\ufeff/, "");
      return name.endsWith(".toml") ? getStaticTOMLValue(parseTOML(bare)) : JSON.parse(bare);
    },
    /** The text of every file, by name. */
    files() {
      const names = readdirSync(home, { recursive: true }).filter((name) => statSync(path(name)).isFile());
      return Object.fromEntries(names.map((name) => [name, text(name)]));
    },
    /** Runs `postroom board`. Words are split at spaces. */
    run: (words, more) => postroom(scope, ["board", ...words.split(" ")], { cwd, env: { ...env, ...more } }),
  };
}
