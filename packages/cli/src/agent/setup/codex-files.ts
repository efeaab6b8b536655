import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { type PlacedHook, placedHooks, setHooks } from "./hooks.js";
import { JsonFile } from "./json-file.js";
import { type ProgramFiles, removeServer, writeServer } from "./program-files.js";
import { CODEX_DEFAULTS, type Hooks, type Settings } from "./settings.js";
import { TomlFile } from "./toml-file.js";
import { fieldsOf, itemsOf, type Path } from "./values.js";

const HOOKS_FILE_KEYS = ["description", "hooks"];
/** The comment tells such a line from one that the user wrote. */
const ownLine = (key: string, value: number): string => `${key} = ${value} # added by postroom board setup`;

export class CodexFiles implements ProgramFiles {
  /** Spelled as Codex spells it, since it is part of the key of a hook's state. */
  readonly folder = process.env.CODEX_HOME
    ? withoutLinks(resolve(process.env.CODEX_HOME))
    : join(homedir(), ".codex");
  readonly hooksFile = new JsonFile(join(this.folder, "hooks.json"));
  readonly serverFile = new TomlFile(join(this.folder, "config.toml"));
  readonly serverPath = ["mcp_servers", "postroom"];

  write({ codex }: Settings): void {
    const { serverFile, serverPath } = this;
    const { command, args, env_vars, ...defaults } = codex.mcp_servers.postroom;
    writeServer(this, () => {
      const passed = new Set([...itemsOf(serverFile.get([...serverPath, "env_vars"])), ...env_vars]);
      for (const [key, value] of Object.entries({ command, args, env_vars: [...passed] }))
        serverFile.set(serverPath, key, value);
      for (const [key, value] of Object.entries(defaults))
        if (serverFile.get([...serverPath, key]) === undefined) serverFile.set(serverPath, key, value);
    });
    for (const { key, value, aim } of CODEX_DEFAULTS) {
      if (serverFile.get([key]) !== undefined) continue;
      serverFile.addTopLine(ownLine(key, value));
      serverFile.changes.push(`set ${key}, so that ${aim}`);
    }
    if (this.#setHooks(codex.hooks)) serverFile.changes.push("marked Postroom's hooks as trusted");
  }

  undo(): void {
    for (const { key, value } of CODEX_DEFAULTS.toReversed()) {
      if (!this.serverFile.text?.includes(ownLine(key, value))) continue;
      this.serverFile.remove([key]);
      this.serverFile.changes.push(`removed ${key}`);
    }
    removeServer(this);
    if (this.#setHooks({})) this.serverFile.changes.push("removed the trust in Postroom's hooks");
  }

  /** What hooks.json has that is valid JSON, but makes Codex ignore the whole file. */
  whyHooksAreIgnored(): string | undefined {
    const { hooksFile } = this;
    const unknown = Object.keys(fieldsOf(hooksFile.get([]))).find((key) => !HOOKS_FILE_KEYS.includes(key));
    const cause = hooksFile.hasBom ? "a byte order mark" : unknown && `the key "${unknown}"`;
    return cause && `Codex ignores all of ${hooksFile.path} while it has ${cause}`;
  }

  /** The table of config.toml that says whether a hook is trusted, and whether it is switched off. */
  statePath(hook: PlacedHook): Path {
    return ["hooks", "state", this.#stateKey(hook)];
  }

  #stateKey({ event, groupIndex, index }: PlacedHook): string {
    return `${this.hooksFile.path}:${snakeCase(event)}:${groupIndex}:${index}`;
  }

  /**
   * Codex knows a hook by its position, so the state of a user's hook must follow it when it moves up.
   * Gives whether any state changed.
   */
  #setHooks(wanted: Hooks): boolean {
    const { hooksFile, serverFile: config } = this;
    const text = config.text;
    const before = placedHooks(hooksFile.get(["hooks"]));
    setHooks(hooksFile, wanted);
    const after = placedHooks(hooksFile.get(["hooks"]));

    const ours = after.filter(({ isOurs }) => isOurs);
    const stillOurs = new Set(ours.map((hook) => this.#stateKey(hook)));
    for (const hook of before)
      if (hook.isOurs && !stillOurs.has(this.#stateKey(hook))) config.remove(this.statePath(hook));
    const others = after.filter(({ isOurs }) => !isOurs);
    for (const [index, from] of before.filter(({ isOurs }) => !isOurs).entries()) {
      const to = others[index] ?? from;
      if (this.#stateKey(to) === this.#stateKey(from)) continue;
      config.remove(this.statePath(to));
      config.rename(this.statePath(from), this.#stateKey(to));
    }
    for (const hook of ours) config.set(this.statePath(hook), "trusted_hash", trustHash(hook));
    return config.text !== text;
  }
}

/** What Codex stores when a user trusts a hook: a hash of its definition, as JSON with sorted keys. */
export function trustHash({ event, matcher, hook }: PlacedHook): string {
  const identity = { event_name: snakeCase(event), matcher, hooks: [{ async: false, ...hook }] };
  const keys = [...Object.keys(identity), "async", ...Object.keys(hook)].sort();
  return `sha256:${createHash("sha256").update(JSON.stringify(identity, keys)).digest("hex")}`;
}

function snakeCase(event: string): string {
  return event.replace(/\B(?=[A-Z])/g, "_").toLowerCase();
}

/** The real path of a folder that may not exist yet. */
function withoutLinks(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(withoutLinks(dirname(path)), basename(path));
}
