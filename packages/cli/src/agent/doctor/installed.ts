import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { isRunnable } from "../../runnable.js";
import type { Program } from "../hook-entries.js";
import { type Finding, note, ok, problem } from "./finding.js";

/** The oldest versions that were seen to run these hooks and be woken. */
const OLDEST: Readonly<Record<Program, string>> = { claude: "2.1.358", codex: "0.177.3" };
const VERSION_WAIT_MS = 20_000;

export async function checkVersion(program: Program): Promise<Finding> {
  if (!isRunnable(program)) return note("version", `${program} is not on PATH, so its version is not known`);
  const version = await versionOf(program);
  if (!version) return note("version", `"${program} --version" gave no version`);
  if (version.localeCompare(OLDEST[program], "en", { numeric: true }) >= 0)
    return ok("version", `version ${version}`);
  const text = `version ${version} is older than ${OLDEST[program]}, the oldest that is known to work`;
  return problem("version", text, "Update it.");
}

/** The program is given a scratch folder for its settings, since even this call may write there. */
async function versionOf(program: Program): Promise<string | undefined> {
  const scratch = mkdtempSync(join(tmpdir(), "postroom-doctor-"));
  try {
    const { stdout } = await promisify(execFile)(program, ["--version"], {
      env: { ...process.env, CLAUDE_CONFIG_DIR: scratch, CODEX_HOME: scratch },
      timeout: VERSION_WAIT_MS,
      killSignal: "SIGKILL",
    });
    return /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  } catch {
    return undefined;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
