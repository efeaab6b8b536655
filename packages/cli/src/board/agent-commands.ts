import type { Agent } from "@postroom/client";
import { Directory, labelOf } from "@postroom/client/agent/directory";
import { allAgents, allClaims, type Listed } from "@postroom/client/agent/lists";
import { panesCalled } from "@postroom/client/agent/names";
import { summaryOf } from "@postroom/client/agent/quoting";
import { byNeed, STATES, standingMs, standingOf } from "@postroom/client/agent/standing";
import { HELD_STATES } from "@postroom/client/agent/task-states";
import { spanOf } from "@postroom/client/agent/times";
import { quote } from "@postroom/shared/text";
import { type Command, InvalidArgumentError } from "commander";
import { positiveNumber } from "../parse.js";
import { count } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { numbered } from "./marks.js";
import { asPane, type PaneFlags, paneOption, warnUnlessDurable } from "./pane-flags.js";
import { inSession, type Place, readingSession } from "./session.js";
import { idsOf } from "./tasks/wording.js";

const NOTE_CHARS_MAX = 100;

export function addAgentCommands(group: Command): void {
  group
    .command("who [name]")
    .description("list the agents, or those of one name: the blocked first, then the silent")
    .action((name: string | undefined) => readingSession(group, (place) => who(group, place, name)));

  asPane(group.command("status"))
    .description("say what a pane is doing")
    .argument("<state>", STATES.join(", "), stateOf)
    .argument("[note]", "one line on the work, or on what it waits for")
    .option("--question <number>", "with blocked, the pane's own question that it waits on", positiveNumber)
    .action((state: string, note: string | undefined, flags: PaneFlags & { question?: number }) =>
      inSession(group, async ({ board, session, call }) => {
        const { pane: paneId, persona, question: questionOrdinal } = flags;
        const status = { session, paneId, persona, state, note, questionOrdinal };
        const result = await board.setStatus(status, call);
        await show(group.opts(), result, `${paneId} is now ${state}`);
        warnUnlessDurable(result);
      }),
    );

  group
    .command("leave [name]")
    .description(
      "mark your pane as left, or the named one, which frees its claims and tasks and closes its questions",
    )
    .addOption(paneOption())
    .action((name: string | undefined, { pane }: Partial<PaneFlags>) =>
      inSession(group, async (place) => {
        const { board, session, call } = place;
        if (name === undefined && !pane) throw new Error("name the pane that leaves, or give --pane");
        const directory = await Directory.load(place);
        if (name === undefined && !directory.has(pane ?? "")) {
          throw new Error(
            `no pane has the id ${pane}; "postroom board leave NAME" takes a persona or a prefix`,
          );
        }
        const leaver = directory.require(name ?? pane ?? "");
        const held = await allClaims(place);
        const released = held.flatMap((claim) =>
          claim.paneId === leaver.paneId && !claim.taskId ? claim.name : [],
        );
        const tasks = (await heldTasks(place)).get(leaver.paneId) ?? [];
        const result = await board.setStatus({ session, paneId: leaver.paneId, state: "left" }, call);
        const freed = [
          released[0] && count(released.length, "claim"),
          tasks[0] && count(tasks.length, "task"),
        ]
          .filter(Boolean)
          .join(" and ");
        await show(
          group.opts(),
          { ...result, released, tasks },
          `${labelOf(leaver)} has left${freed && `, releasing ${freed}`}`,
        );
        warnUnlessDurable(result);
      }),
    );
}

function stateOf(given: string): string {
  const state = STATES.find((known) => known === given.trim().toLowerCase());
  if (!state) throw new InvalidArgumentError(`It must be one of: ${STATES.join(", ")}.`);
  return state;
}

async function who(group: Command, place: Place, name: string | undefined): Promise<void> {
  const agents = await allAgents(place);
  const chosen = name === undefined ? agents : panesCalled(agents, name);
  if (name !== undefined && chosen.length === 0) throw new Error(`no pane is called ${quote(name)}`);
  const tasks = await heldTasks(place);
  await showTable<Listed<Agent>>(group.opts(), chosen.sort(byNeed), {
    AGENT: labelOf,
    STATE: (agent) => (agent.died ? "died" : standingOf(agent)),
    FOR: (agent) => spanOf(standingMs(agent)),
    SEEN: (agent) => `${spanOf(agent.nowMs - agent.lastSeenMs)} ago`,
    UNREAD: (agent) => agent.unread,
    "READ TO": (agent) => (agent.readOrdinal > 0 ? `#${agent.readOrdinal}` : ""),
    ASKS: ({ questionOrdinals }) => (questionOrdinals.length > 0 ? numbered(questionOrdinals) : ""),
    ...(tasks.size > 0 && { TASKS: ({ paneId }) => idsOf(tasks.get(paneId) ?? []) }),
    NOTE: ({ note }) => (name === undefined ? summaryOf(note, NOTE_CHARS_MAX) : note),
  });
}

/** The ids of the tasks that each pane holds. */
async function heldTasks({ board, session, call }: Place): Promise<Map<string, string[]>> {
  const held = new Map<string, string[]>();
  const request = { session, allProjects: true, states: HELD_STATES, brief: true };
  for await (const { id, paneId } of board.listTasks(request, call))
    held.set(paneId, [...(held.get(paneId) ?? []), id]);
  return held;
}
