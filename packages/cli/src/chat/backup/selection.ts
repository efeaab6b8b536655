import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { collect } from "../../parse.js";
import type { Entry, MarkersEntry } from "./manifest.js";

/** The rooms and groups that the operator has named for a restore. */
export interface Choice {
  readonly skip: readonly string[];
  readonly skipGroup: readonly string[];
  /** Rooms to restore although they were destroyed since the backup. */
  readonly bringBack: readonly string[];
}

export function addChoiceFlags(command: Command): Command {
  return command
    .option("--skip <room>", "leave this room out of the restore; repeatable", collect)
    .option("--skip-group <group>", "leave this group out of the restore; repeatable", collect)
    .option("--bring-back <room>", "restore this room although it was destroyed since; repeatable", collect);
}

export function choiceOf({ skip = [], skipGroup = [], bringBack = [] }: Partial<Choice>): Choice {
  return { skip, skipGroup, bringBack };
}

export function isChosen(entry: Entry, prefix: string, { skip, skipGroup }: Choice): boolean {
  // Their names are hashed, so they are under no prefix.
  if ("markers" in entry) return prefix === "";
  const isSkipped = "group" in entry ? skipGroup.includes(entry.group) : skip.includes(entry.room);
  return isUnder(entry, prefix) && !isSkipped;
}

/** Counts the chosen files. It throws if the prefix or a name matches nothing, as a mistyped one does. */
export async function countChosen(
  entries: AsyncIterable<Entry>,
  prefix: string,
  choice: Choice,
): Promise<number> {
  const both = choice.bringBack.find((room) => choice.skip.includes(room));
  if (both !== undefined) throw new Error(`the room ${quote(both)} has both --skip and --bring-back`);
  const [skip, skipGroup] = [new Set(choice.skip), new Set(choice.skipGroup)];
  const [bringBack, prefixes] = [new Set(choice.bringBack), new Set(prefix ? [prefix] : [])];
  let files = 0;
  for await (const entry of entries) {
    if ("markers" in entry) {
      files += Number(isChosen(entry, prefix, choice));
      continue;
    }
    if ("group" in entry) skipGroup.delete(entry.group);
    else skip.delete(entry.room);
    if (isUnder(entry, prefix)) prefixes.clear();
    if (!("file" in entry) || !isChosen(entry, prefix, choice)) continue;
    files++;
    if ("room" in entry) bringBack.delete(entry.room);
  }
  const unmatched = Object.entries({
    prefix: prefixes,
    skip,
    "skip-group": skipGroup,
    "bring-back": bringBack,
  })
    .flatMap(([flag, names]) => [...names].map((name) => `--${flag} ${quote(name)}`))
    .join(", ");
  if (unmatched) throw new Error(`nothing to restore in the backup matches ${unmatched}`);
  return files;
}

function isUnder(entry: Exclude<Entry, MarkersEntry>, prefix: string): boolean {
  return ("group" in entry ? entry.prefix : entry.room).startsWith(prefix);
}
