import type { Filter } from "@postroom/client";
import { type Directory, labelOf } from "@postroom/client/agent/directory";
import { findPost } from "@postroom/client/agent/threads";
import type { Start } from "@postroom/client/agent/times";
import { ordinalIn } from "@postroom/client/agent/times";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { start, wholeNumber } from "../parse.js";
import { warn } from "../terminal/output.js";
import type { Place } from "./session.js";

export interface FilterFlags {
  readonly after?: number;
  readonly since?: Start;
  readonly pane?: string;
  readonly persona?: string;
  readonly toPane?: string;
  readonly toPersona?: string;
  readonly kind?: string;
  readonly thread?: string;
  readonly text?: string;
  readonly search?: string;
  readonly with?: string;
}

/** The posts that the flags choose. */
export interface Choice {
  readonly filter: Filter;
  readonly afterOrdinal: number | undefined;
  /** False if no flag was given. */
  readonly isNarrowed: boolean;
}

export function takingFilters(command: Command): Command {
  return command
    .option("--after <number>", "only posts after this one", wholeNumber)
    .option("--since <time>", "only posts since then: 90s, 1h, 2d or 2026-01-31T09:00", start)
    .option("--pane <name>", "only this pane's: its id, its persona, or the start of either")
    .option("--persona <name>", "only those posted under this name")
    .option("--to-pane <name>", "only those addressed to this pane")
    .option("--to-persona <name>", "only those addressed to this name")
    .option("--with <name>", "only this pane's, and those addressed to it")
    .option("--kind <kind>", "only this kind")
    .option("--thread <thread>", "only this thread's: its id, or the number of a post in it")
    .option("--text <words>", "only those that hold this phrase, in any case")
    .option("--search <words>", "only those with each of these words in their text or their author's name");
}

export async function choiceOf(place: Place, directory: Directory, flags: FilterFlags): Promise<Choice> {
  const { after, since, persona, toPersona, kind, text, search } = flags;
  const filter = {
    paneId: paneIdOf(directory, flags.pane),
    toPaneId: paneIdOf(directory, flags.toPane),
    withPaneId: paneIdOf(directory, flags.with),
    threadId: await threadIdOf(place, flags.thread),
    sinceMs: since?.sinceMs,
    ...{ persona, toPersona, kind, text, search },
  };
  const ordinals = [after, since?.afterOrdinal].filter((ordinal) => ordinal !== undefined);
  const afterOrdinal = ordinals.length > 0 ? Math.max(...ordinals) : undefined;
  const isNarrowed = [afterOrdinal, ...Object.values(filter)].some((value) => (value ?? "") !== "");
  return { filter, afterOrdinal, isNarrowed };
}

/** A name that means nobody is kept as an id, since that pane may be yet to come. */
function paneIdOf(directory: Directory, name: string | undefined): string | undefined {
  if (!name || directory.has(name)) return name;
  const pane = directory.one(name);
  warn(pane ? `Taking ${quote(name)} for ${labelOf(pane)}.` : `No pane is called ${quote(name)} now.`);
  return pane?.paneId ?? name;
}

async function threadIdOf(place: Place, given = ""): Promise<string> {
  const ordinal = ordinalIn(given);
  if (ordinal === undefined) return given;
  const post = await findPost(place, ordinal);
  if (post && !post.threadKey) throw new Error(`#${ordinal} is a standalone post, which has no thread`);
  if (!post) warn(`There is no post #${ordinal}, so ${quote(given)} is taken for a thread's id.`);
  return post?.threadKey ?? given;
}
