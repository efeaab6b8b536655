import type { GroupFacts, GroupRoom, ImportGroupRequest } from "@postroom/contracts/plain-chat";
import type { Grant } from "@postroom/server/access/grant";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { runsOf } from "@postroom/shared/runs";
import { compareText, quote } from "@postroom/shared/text";
import type { Group, NewGroup } from "../feed/groups/group-list.js";
import { standingOf } from "../feed/groups/lag.js";
import { PassedOver, type Passes } from "../feed/groups/passed-over.js";
import { exportedRooms, startFromExport, startFromNow } from "../feed/groups/start-and-export.js";
import { decodePosition } from "../feed/positions/position.js";
import { checkName } from "../rules/checks.js";
import type { ChatHandlers, Context } from "./context.js";

/** About what making a group holds in memory: a batch of bookmarks, and a request. */
const FILLING_BYTES = 8 * 1024 * 1024;
/** More than a GroupRoom takes on the wire, beside its name. */
const GROUP_ROOM_BYTES = 48;
const EXPORT_FRAME_BYTES = 32 * 1024;

type Name = "consume" | "commitPosition" | "listGroups" | "deleteGroup" | "exportGroup" | "importGroup";

/** A token may use a group if it covers the group's prefix, and so every room that the group can be sent. */
export function feedHandlers({ conf, feed }: Context): ChatHandlers<Name> {
  const findGroup = async (name: string, grant: Grant): Promise<Group | undefined> => {
    const group = await feed.groups.find(checkName("group", name));
    return group && covered(group, grant);
  };
  const existingGroup = async (name: string, grant: Grant): Promise<Group> =>
    (await findGroup(name, grant)) ?? Promise.reject(await feed.groups.notFound(name));
  const filling = (call: Pick<Call, "hold">, fill: (id: string) => Promise<void>) => async (id: string) => {
    const release = await call.hold(Math.min(FILLING_BYTES, conf.working_bytes_max));
    await fill(id).finally(release);
  };
  const passedOverBy = async ({ id }: Group) => {
    const { latest, count } = await new PassedOver(feed.toolsForCall(), id).read();
    return { passedOver: latest, passedOverCount: count };
  };

  return {
    consume: {
      access: { level: "read", scope: ({ prefix }) => prefix },
      async handle({ group: name, prefix, fromNow, resume }, call) {
        checkPrefix(prefix);
        const tools = feed.toolsForCall();
        const fill = fromNow ? filling(call, (id) => startFromNow(tools, id, prefix, call)) : undefined;
        const found = await (resume ? existingGroup : findGroup)(name, call.grant);
        const { group, created } = found
          ? { group: found, created: false }
          : await feed.groups.create({ name, prefix, fromNow, createdMs: Date.now() }, fill);
        if (covered(group, call.grant).prefix !== prefix)
          throw invalidField(
            "prefix",
            `must be ${quote(group.prefix)}, which the group ${quote(name)} was made with`,
          );
        await feed.consume(tools, { fromNow, ...group }, created, call);
      },
    },
    commitPosition: {
      access: { level: "read", scope: "handler" },
      async handle({ group: name, position, throughSeq, passOver }, { grant }) {
        const group = await existingGroup(name, grant);
        const commit = { ...decodePosition(name, position), throughSeq, passOver };
        return { expired: !(await feed.commit(group, commit)) };
      },
    },
    listGroups: {
      access: { level: "look", scope: "handler" },
      async handle(request, call) {
        const after = pagePosition("groups", request.pageToken) ?? "";
        const rest = (await feed.groups.list()).filter(
          ({ name, prefix }) => compareText(name, after) > 0 && call.grant.covers(prefix),
        );
        const groups = [];
        let bytes = 0;
        for (const group of rest.slice(0, pageSize(request.pageSize, conf))) {
          if (bytes >= conf.page_bytes_max) break;
          const standing = await standingOf(feed.toolsForCall(), group, () => call.turn("bulk"));
          const passes = await passedOverBy(group);
          for (const pass of passes.passedOver) bytes += bytesOfRoom(pass);
          const { name, prefix, createdMs } = group;
          groups.push({ name, prefix, createdMs, ...standing, ...passes });
        }
        const page = {
          groups,
          nextPageToken: rest.length > groups.length ? pageToken("groups", groups.at(-1)?.name ?? "") : "",
        };
        return call.page(() => page);
      },
    },
    deleteGroup: {
      access: { level: "admin", scope: "handler" },
      async handle({ group }, { grant }) {
        await feed.remove(await existingGroup(group, grant));
        return {};
      },
    },
    exportGroup: {
      access: { level: "admin", scope: "handler" },
      async handle({ group: name }, call) {
        const exportedMs = Date.now();
        const group = await existingGroup(name, call.grant);
        const { id, prefix, createdMs, fromNow = false } = group;
        const facts = { createdMs, exportedMs, fromNow, ...(await passedOverBy(group)) };
        await call.sendNext("bulk", () => ({ reply: { prefix, facts } }));
        for await (const page of exportedRooms(feed.toolsForCall(), group, call)) {
          for (const rooms of runsOf(page, EXPORT_FRAME_BYTES, bytesOfRoom))
            await call.sendNext("bulk", () => ({ reply: { prefix, rooms } }));
        }
        // A group that was deleted meanwhile has lost bookmarks that the export would seem never to have had.
        if ((await feed.groups.find(name))?.id !== id) throw await feed.groups.whyGone(group);
      },
    },
    importGroup: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        const rest = frames[Symbol.asyncIterator]();
        const first = await rest.next();
        const { group: name = "", prefix = "", facts, restore = false } = first.done ? {} : first.value;
        call.grant.requireName(prefix);
        checkPrefix(prefix);
        const existing = await feed.groups.find(checkName("group", name));
        if (existing && !(restore && wasMadeAnew(existing, prefix, facts))) throw groupExists(name);
        const [tools, passes] = [feed.toolsForCall(), passesOf(facts)];
        const fill = filling(call, async (id) => {
          await new PassedOver(tools, id).add(passes);
          await startFromExport(tools, id, roomsOf(name, prefix, first, rest), existing, call);
        });
        const group = { ...existing, name, prefix, ...(existing && { replaces: existing.id }) };
        const { created } = await feed.groups.create(importedGroup(group, facts, restore), fill, restore);
        if (!created) throw groupExists(name);
        return {};
      },
    },
  };
}

function bytesOfRoom({ room }: { readonly room: string }): number {
  return Buffer.byteLength(room) + GROUP_ROOM_BYTES;
}

/** Whether a worker made the group here, and it is not the one that was backed up. */
function wasMadeAnew(group: Group, prefix: string, facts: GroupFacts | undefined): boolean {
  return group.prefix === prefix && !group.importedMs && group.createdMs !== facts?.createdMs;
}

/** A backup with no facts is older than every restore that a room can tell of. */
function importedGroup(
  group: Pick<Group, "name" | "prefix"> & Partial<Group>,
  facts: GroupFacts | undefined,
  restore: boolean,
): NewGroup {
  const nowMs = Date.now();
  return {
    ...group,
    ...(facts?.fromNow && { fromNow: true }),
    createdMs: facts?.createdMs || (group.createdMs ?? nowMs),
    importedMs: nowMs,
    exportedMs: Math.min(nowMs, facts?.exportedMs || (restore ? 0 : nowMs)),
  };
}

function passesOf(facts: GroupFacts | undefined): Passes {
  const latest = facts?.passedOver ?? [];
  for (const { room } of latest) checkName("room", room);
  return { latest, count: Math.max(latest.length, facts?.passedOverCount ?? 0) };
}

function checkPrefix(prefix: string): void {
  if (prefix !== "") checkName("prefix", prefix);
}

/** The refusal does not name the prefix, which the token may not be meant to know. */
function covered(group: Group, grant: Grant): Group {
  if (grant.covers(group.prefix)) return group;
  const problem = `the token ${quote(grant.name)} does not cover the rooms of the group ${quote(group.name)}`;
  throw new Refusal("FORBIDDEN", problem, { token: grant.name });
}

function groupExists(group: string): Refusal {
  return new Refusal("GROUP_EXISTS", `the group ${quote(group)} exists already`, { group });
}

async function* roomsOf(
  name: string,
  prefix: string,
  first: IteratorResult<ImportGroupRequest>,
  rest: AsyncIterator<ImportGroupRequest>,
): AsyncGenerator<GroupRoom[]> {
  for (let frame = first; !frame.done; frame = await rest.next()) {
    const { value } = frame;
    if (value.group !== "" && value.group !== name) throw invalidField("group", "changes within the stream");
    if (value.prefix !== "" && value.prefix !== prefix)
      throw invalidField("prefix", "changes within the stream");
    for (const { room } of value.rooms) {
      if (!checkName("room", room).startsWith(prefix))
        throw invalidField("room", `${quote(room)} is not under the group's prefix`);
    }
    yield value.rooms;
  }
}
