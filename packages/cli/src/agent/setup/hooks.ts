import { hookInvocation } from "./command-line.js";
import type { JsonFile } from "./json-file.js";
import type { Hooks } from "./settings.js";
import { fieldsOf, itemsOf } from "./values.js";

/** One hook of a settings file, and where it stands. */
export interface PlacedHook {
  readonly event: string;
  readonly groupIndex: number;
  readonly index: number;
  readonly matcher: unknown;
  readonly hook: Readonly<Record<string, unknown>>;
  readonly isOurs: boolean;
}

/** Every hook under a file's `hooks`, in order. Both programs list groups by event, and hooks by group. */
export function placedHooks(hooks: unknown): PlacedHook[] {
  return Object.entries(fieldsOf(hooks)).flatMap(([event, groups]) =>
    itemsOf(groups).flatMap((group, groupIndex) =>
      itemsOf(fieldsOf(group).hooks).map((hook, index) => ({
        event,
        groupIndex,
        index,
        matcher: fieldsOf(group).matcher,
        hook: fieldsOf(hook),
        isOurs: hookInvocation(hook) !== undefined,
      })),
    ),
  );
}

/** Makes `wanted` the only Postroom hooks of the file. Earlier ones give their places to them. */
export function setHooks(file: JsonFile, wanted: Hooks): void {
  const placed = placedHooks(file.get(["hooks"]));
  const edited = { added: [] as string[], replaced: [] as string[], removed: [] as string[] };
  for (const event of new Set([...Object.keys(wanted), ...placed.map((found) => found.event)])) {
    const before = file.text;
    const here = placed.filter((found) => found.event === event);
    const ours = here.filter(({ isOurs }) => isOurs);
    const shared = new Set(here.filter(({ isOurs }) => !isOurs).map(({ groupIndex }) => groupIndex));
    const places = [...new Set(ours.map(({ groupIndex }) => groupIndex))].filter((at) => !shared.has(at));
    const groups = wanted[event] ?? [];
    for (const [index, group] of groups.entries()) {
      const place = places[index];
      if (place === undefined) file.append(["hooks", event], group);
      else file.set(["hooks", event, place], group);
    }
    for (const { groupIndex, index } of ours.toReversed())
      if (shared.has(groupIndex)) file.remove(["hooks", event, groupIndex, "hooks", index]);
    for (const place of places.slice(groups.length).reverse()) file.remove(["hooks", event, place]);
    if (file.text === before) continue;
    edited[groups.length === 0 ? "removed" : ours.length === 0 ? "added" : "replaced"].push(event);
  }
  for (const [verb, events] of Object.entries(edited))
    if (events.length > 0) file.changes.push(`${verb} the hooks for ${events.join(", ")}`);
}
