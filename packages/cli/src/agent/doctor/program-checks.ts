import { isDeepStrictEqual } from "node:util";
import { PROJECT_VARIABLE } from "@postroom/client/agent/project";
import { messageOf } from "@postroom/shared/text";
import { isRunnable } from "../../runnable.js";
import type { Target } from "../hook/flags.js";
import type { Program } from "../hook-entries.js";
import { hookInvocation, serverInvocation, shellLine } from "../setup/command-line.js";
import { placedHooks } from "../setup/hooks.js";
import { flagWords } from "../setup/settings.js";
import { fieldsOf } from "../setup/values.js";
import { claudeRules } from "./claude-rules.js";
import { codexRules } from "./codex-rules.js";
import { checkHooks, checkPaths } from "./entry-checks.js";
import { type Finding, note, ok, problem } from "./finding.js";
import { checkVersion } from "./installed.js";
import type { OwnRules } from "./own-rules.js";
import { placeOf, targetOf } from "./target.js";

export interface ProgramReport {
  readonly findings: readonly Finding[];
  /** What its MCP server and hooks would call. */
  readonly targets: readonly Target[];
}

/** Checks one program's settings. `given` is where a program that has none should be pointed. */
export async function checkProgram(program: Program, given: Target): Promise<ProgramReport> {
  let rules: OwnRules;
  try {
    rules = program === "claude" ? claudeRules() : codexRules();
  } catch (error) {
    return { findings: [problem("settings", messageOf(error), "Correct that file.")], targets: [] };
  }
  const { hooksFile, serverFile } = rules.files;
  if (hooksFile.original === undefined && serverFile.original === undefined && !isRunnable(program))
    return { findings: [note("program", "not installed")], targets: [] };
  const { findings, targets } = checkSettings(program, rules, given);
  return { findings: [await checkVersion(program), ...findings], targets };
}

function checkSettings(program: Program, rules: OwnRules, given: Target): ProgramReport {
  const { hooksFile, serverFile, serverPath } = rules.files;
  const server = serverInvocation(serverFile.get(serverPath));
  const ours = placedHooks(hooksFile.get(["hooks"])).filter(({ isOurs }) => isOurs);
  const hooks = ours.flatMap(({ hook }) => hookInvocation(hook) ?? []);
  const first = server ?? hooks[0];
  const written = first ? targetOf(first, fieldsOf(serverFile.get([...serverPath, "env"]))) : given;
  const mend = `Run: postroom board setup ${shellLine([program, "--write", ...flagWords(written)])}`;

  const toolFindings = server
    ? [
        ok("tools", `the MCP server is in ${serverFile.path}`),
        ...checkPaths("tools", [server], mend),
        ...rules.toolProblems(mend),
      ]
    : [problem("tools", `no MCP server in ${serverFile.path} runs "postroom mcp", so it has no tools`, mend)];
  const hookFindings = [
    ...checkHooks(program, hooksFile.path, ours, mend),
    ...checkPaths("hooks", hooks, mend),
    ...rules.hookProblems(mend),
  ];
  const serverTarget = server && targetOf(server, rules.serverVariables);
  const hookTargets = hooks.map((hook) => targetOf(hook, rules.hookVariables));
  return {
    findings: [
      ...problemsOrAll(toolFindings),
      ...problemsOrAll(hookFindings),
      ...checkAim(serverTarget, hookTargets, mend),
      ...(server ? checkProject(rules) : []),
    ],
    targets: [...(serverTarget ? [serverTarget] : []), ...hookTargets],
  };
}

/** That an entry is there is no news if it cannot work. */
function problemsOrAll(findings: readonly Finding[]): readonly Finding[] {
  const problems = findings.filter(({ status }) => status === "problem");
  return problems.length > 0 ? problems : findings;
}

/** The hook would look for holders in one project, while the tools claim files in another. */
function checkProject({ serverVariables, hookVariables }: OwnRules): Finding[] {
  const [tools, hooks] = [serverVariables, hookVariables].map((all) =>
    String(all[PROJECT_VARIABLE] ?? "").trim(),
  );
  if (tools === hooks) return [];
  const text = `${PROJECT_VARIABLE} is "${tools}" for the tools but "${hooks}" for the hooks, so no file is guarded`;
  return [problem("session", text, "Set it only in the shell that starts the agent.")];
}

/** Whether the tools and every hook act as one agent, in one session. */
function checkAim(server: Target | undefined, hooks: readonly Target[], mend: string): Finding[] {
  const first = server ?? hooks[0];
  const aim = ({ address, session, pane, persona }: Target) => [address, session, pane, persona];
  const other = first && hooks.find((hook) => !isDeepStrictEqual(aim(hook), aim(first)));
  if (!other) return [];
  const words = (target: Target) => {
    const name = [target.pane, target.persona].filter(Boolean).join(", ");
    return placeOf(target) + (name && ` as ${name}`);
  };
  const text = `${server ? "the tools use" : "one hook uses"} ${words(first)}, but a hook uses ${words(other)}`;
  return [problem("session", text, mend)];
}
