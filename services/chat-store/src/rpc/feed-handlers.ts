import type { GroupRoom, ImportGroupRequest } from "@postroom/contracts/chat";
import type { Grant } from "@postroom/server/access/grant";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { runsOf } from "@postroom/shared/runs";
import { compareText, quote } from "@postroom/shared/text";
import { type Group, groupNotFound } from "../feed/groups/group-list.js";
import { standingOf } from "../feed/groups/lag.js";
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
    (await findGroup(name, grant)) ?? Promise.reject(groupNotFound(name));
  const filling = (call: Pick<Call, "hold">, fill: (id: string) => Promise<void>) => async (id: string) => {
    const release = await call.hold(Math.min(FILLING_BYTES, conf.working_bytes_max));
    await fill(id).finally(release);
  };

  return {
    consume: {
      access: { level: "read", scope: ({ prefix }) => prefix },
      async handle({ group: name, prefix, fromNow }, call) {
        checkPrefix(prefix);
        const tools = feed.toolsForCall();
        const fill = fromNow ? filling(call, (id) => startFromNow(tools, id, prefix, call)) : undefined;
        const group =
          (await findGroup(name, call.grant)) ??
          covered((await feed.groups.create(name, prefix, fill)).group, call.grant);
        if (group.prefix !== prefix)
          throw invalidField(
            "prefix",
            `must be ${quote(group.prefix)}, which the group ${quote(name)} was made with`,
          );
        await feed.consume(tools, group, call);
      },
    },
    commitPosition: {
      access: { level: "read", scope: "handler" },
      async handle({ group: name, position, throughSeq }, { grant }) {
        const group = await existingGroup(name, grant);
        const commit = { ...decodePosition(name, position), throughSeq: Number(throughSeq) };
        return { expired: !(await feed.commit(group, commit)) };
      },
    },
    listGroups: {
      access: { level: "read", scope: "handler" },
      async handle(request, call) {
        const after = pagePosition("groups", request.pageToken) ?? "";
        const rest = (await feed.groups.list()).filter(
          ({ name, prefix }) => compareText(name, after) > 0 && call.grant.covers(prefix),
        );
        const groups = [];
        for (const group of rest.splice(0, pageSize(request.pageSize, conf))) {
          const { lag, ...standing } = await standingOf(feed.toolsForCall(), group, () => call.turn("bulk"));
          const { name, prefix, createdMs } = group;
          groups.push({ name, prefix, createdMs: BigInt(createdMs), lag: BigInt(lag), ...standing });
        }
        const page = {
          groups,
          nextPageToken: rest.length > 0 ? pageToken("groups", groups.at(-1)?.name ?? "") : "",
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
        const { id, prefix } = await existingGroup(name, call.grant);
        await call.send({ prefix });
        for await (const page of exportedRooms(feed.toolsForCall(), id, call)) {
          for (const rooms of runsOf(
            page,
            EXPORT_FRAME_BYTES,
            ({ room }) => Buffer.byteLength(room) + GROUP_ROOM_BYTES,
          ))
            await call.sendNext("bulk", () => ({ reply: { prefix, rooms } }));
        }
        // A group that was deleted meanwhile has lost bookmarks that the export would seem never to have had.
        if ((await feed.groups.find(name))?.id !== id) throw groupNotFound(name);
      },
    },
    importGroup: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        const rest = frames[Symbol.asyncIterator]();
        const first = await rest.next();
        const { group: name = "", prefix = "" } = first.done ? {} : first.value;
        call.grant.requireName(prefix);
        checkPrefix(prefix);
        if (await feed.groups.find(checkName("group", name))) throw groupExists(name);
        const rooms = roomsOf(name, prefix, first, rest);
        const fill = filling(call, (id) => startFromExport(feed.toolsForCall(), id, rooms, call));
        if (!(await feed.groups.create(name, prefix, fill)).created) throw groupExists(name);
        return {};
      },
    },
  };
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
