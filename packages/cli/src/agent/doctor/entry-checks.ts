import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { HOOK_ENTRIES, type HookEntry, type Program } from "../hook-entries.js";
import { hookInvocation, type Invocation } from "../setup/command-line.js";
import type { PlacedHook } from "../setup/hooks.js";
import { type Finding, ok, problem } from "./finding.js";
import { isRunnable } from "./installed.js";

/** Whether what the invocations run is there. `mend` says how to write the settings again. */
export function checkPaths(check: string, invocations: readonly Invocation[], mend: string): Finding[] {
  const gone = invocations.flatMap(({ executable, script }) => [
    ...(isRunnable(executable) ? [] : [executable]),
    ...(script === undefined || existsSync(script) ? [] : [script]),
  ]);
  return [...new Set(gone)].map((path) =>
    problem(check, `the ${check} run ${path}, which is not there`, mend),
  );
}

/** Whether Postroom's hooks in the file at `path` are those of the table, no more and no fewer. */
export function checkHooks(
  program: Program,
  path: string,
  found: readonly PlacedHook[],
  mend: string,
): Finding[] {
  if (found.length === 0)
    return [problem("hooks", `no hooks in ${path}, so it shows no state and is never woken`, mend)];
  const entries = HOOK_ENTRIES[program];
  const spare = new Set(found);
  const lacking = entries.filter((entry) => {
    const match = [...spare].find((hook) => isWrittenFrom(entry, hook, entries));
    return !(match && spare.delete(match));
  });
  const findings: Finding[] = [];
  const plain = lacking.filter((entry) => !wakes(entry) && !entry.guards);
  const stale = new Set([...plain, ...spare].map(({ event }) => event));
  if (stale.size > 0)
    findings.push(
      problem(
        "hooks",
        `the hooks for ${[...stale].join(", ")} are missing, doubled or out of date in ${path}`,
        mend,
      ),
    );
  else findings.push(ok("hooks", `the hooks are in ${path}`));
  if (lacking.some(wakes))
    findings.push(
      problem(
        "waking",
        "the waking hook is missing or out of date, so a post will not wake an idle agent",
        mend,
      ),
    );
  else if (entries.some(wakes)) findings.push(ok("waking", "the waking hook is there"));
  findings.push(
    lacking.some(({ guards }) => guards)
      ? problem(
          "guard",
          "the hook before an edit is missing or out of date, so it can edit files that others hold",
          mend,
        )
      : ok("guard", "the hook before an edit is there"),
  );
  return findings;
}

function wakes({ flags = [] }: HookEntry): boolean {
  return flags.includes("--wake");
}

function isWrittenFrom(
  entry: HookEntry,
  { event, matcher, hook }: PlacedHook,
  all: readonly HookEntry[],
): boolean {
  const { type, command: _command, ...fields } = hook;
  const tableFlags = all.flatMap(({ flags = [] }) => flags);
  const flags = hookInvocation(hook)?.args.filter((word) => tableFlags.includes(word));
  return isDeepStrictEqual(
    [event, matcher, type, flags, fields],
    [entry.event, entry.matcher, "command", entry.flags ?? [], entry.fields],
  );
}
