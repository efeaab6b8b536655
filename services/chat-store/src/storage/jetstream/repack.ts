import { runsOf } from "@postroom/shared/runs";
import type { Job } from "../compactor.js";
import type { RoomWithTable, TableEdit } from "../layout/room-editor.js";
import type { NewEntry } from "../layout/table.js";
import { PACK_BYTES, type PageTree } from "./page-tree.js";
import type { TreeEditor } from "./tree-editor.js";
import { nodesOf } from "./tree-walk.js";

/** One edit moves about this much. A value counts as at least VALUE_BYTES_MIN, for the leaf that points to it. */
const STEP_BYTES = 1024 * 1024;
const VALUE_BYTES_MIN = 1024;

/** What a tree uses of one pack. */
interface PackUse {
  bytes: number;
  /** The values that start in it. */
  readonly values: Array<{ readonly key: string; readonly size: number }>;
  /** The pack into which its last value runs on, and whether one runs into it. */
  next?: number;
  continues?: true;
}

/** Moves a room's values out of every pack that has a byte which no entry points to, since that may be erased. */
export async function repack(editor: TreeEditor, job: Job): Promise<void> {
  const tree = await editor.tree();
  const uses = await packUses(tree, job);
  const moving: PackUse["values"] = [];
  for (const [first, { continues }] of uses) {
    if (continues) continue;
    // Moving a value leaves unused bytes in each of its packs, so packs that share a value move together.
    const chain: PackUse[] = [];
    let whole = true;
    for (let pack = first, use = uses.get(pack); use; pack = use.next ?? 0, use = uses.get(pack)) {
      await job.turn();
      chain.push(use);
      whole &&= use.bytes === (use.next ? PACK_BYTES : await tree.packBytes(pack));
    }
    if (!whole) for (const use of chain) for (const value of use.values) moving.push(value);
  }
  for (const values of runsOf(moving, STEP_BYTES, ({ size }) => Math.max(size, VALUE_BYTES_MIN))) {
    const keys = values.map(({ key }) => key);
    await job.turn();
    // The first read fills the cache, which keeps the edit short.
    await rewritten(await editor.read(), keys);
    await editor.edit((current) => rewritten(current, keys));
  }
}

async function packUses(tree: PageTree, job: Job): Promise<Map<number, PackUse>> {
  const uses = new Map<number, PackUse>();
  for await (const [, node] of nodesOf(tree)) {
    for (const [key, value] of "items" in node ? node.items : []) {
      if (typeof value === "string") continue;
      const { packs, offset, size } = value;
      for (const [at, pack] of packs.entries()) {
        const use = uses.get(pack) ?? { bytes: 0, values: [] };
        use.bytes += Math.min(offset + size, (at + 1) * PACK_BYTES) - Math.max(offset, at * PACK_BYTES);
        if (at === 0) use.values.push({ key, size });
        else use.continues = true;
        const next = packs[at + 1];
        if (next) use.next = next;
        uses.set(pack, use);
      }
    }
    await job.turn();
  }
  return uses;
}

async function rewritten({ table }: RoomWithTable, keys: readonly string[]): Promise<TableEdit> {
  const entries: NewEntry[] = [];
  for (const key of keys) {
    for (const { value } of await table.scan(key, `${key}\0`, 1)) entries.push({ key, parts: [value] });
  }
  return { entries };
}
