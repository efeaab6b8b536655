import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { isRunnable } from "../../runnable.js";
import { HOOK_ENTRIES, type HookEntry, type Program } from "../hook-entries.js";
import { hookInvocation, type Invocation } from "../setup/command-line.js";
import type { PlacedHook } from "../setup/hooks.js";
import { type Finding, ok, problem } from "./finding.js";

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
  const plain = lacking.filter((entry) => !wakes(entry) && !entry.guards);
  const stale = [...new Set([...plain, ...spare].map(({ event }) => event))].join(", ");
  const special = (
    check: string,
    isIt: (entry: HookEntry) => unknown,
    name: string,
    loss: string,
  ): Finding[] => {
    if (lacking.some(isIt)) return [problem(check, `${name} is missing or out of date, so ${loss}`, mend)];
    return entries.some(isIt) ? [ok(check, `${name} is there`)] : [];
  };
  return [
    stale
      ? problem("hooks", `the hooks for ${stale} are missing, doubled or out of date in ${path}`, mend)
      : ok("hooks", `the hooks are in ${path}`),
    ...special("waking", wakes, "the waking hook", "a post will not wake an idle agent"),
    ...special(
      "guard",
      ({ guards }) => guards,
      "the hook before an edit",
      "it can edit files that others hold",
    ),
  ];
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
