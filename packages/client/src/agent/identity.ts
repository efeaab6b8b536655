import { hash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { basename, resolve } from "node:path";
import { agentProcessId } from "./agent-process.js";

/** Who an agent is on the board. Without a persona, it keeps the one that the board knows. */
export interface Identity {
  readonly paneId: string;
  readonly persona?: string;
}

/** What `--pane` and `--persona`, or their variables, say. */
export interface GivenIdentity {
  readonly pane?: string;
  readonly persona?: string;
}

const NAME_CHARS_MAX = 24;
const DIGEST_CHARS = 6;

/**
 * The given pane, or else a made-up one such as "shop-3f9a2c". That comes from the agent's folder and its
 * process, which are all that its hook and its MCP server can both see. A session id would not do: Codex gives
 * none to an MCP server, and Claude Code changes the hook's at each /clear.
 */
export function identityOf({ pane, persona }: GivenIdentity, workingFolder = process.cwd()): Identity {
  if (pane) return { paneId: pane, persona: persona || undefined };
  const given = process.env.CLAUDE_PROJECT_DIR || workingFolder;
  const folder = existsSync(given) ? realpathSync(given) : resolve(given);
  const digest = hash("sha256", JSON.stringify([hostname(), agentProcessId(), folder, persona || ""]));
  const paneId = `${plainName(persona || basename(folder))}-${digest.slice(0, DIGEST_CHARS)}`;
  return { paneId, persona: persona || paneId };
}

function plainName(text: string): string {
  const words = text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["agent"];
  return [...words.join("-")].slice(0, NAME_CHARS_MAX).join("").replace(/-$/, "");
}
