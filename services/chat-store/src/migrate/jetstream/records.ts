import type { Broker } from "@postroom/broker/exchange";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { runsOf } from "@postroom/shared/runs";
import { quote } from "@postroom/shared/text";
import { deviceListKey } from "../../read/device-lists.js";
import type { DeviceList } from "../../rules/devices.js";
import { unseal } from "../../storage/embedded/layout/table.js";
import { fromGroupRecord, JOBS_ROOM } from "../../storage/format-2.js";
import type { SourceRecord } from "../source.js";
import { viewOf } from "./room.js";
import type { Shard } from "./shard.js";

/** The first group made it, so a store may lack it. */
export const GROUP_STREAM = "postroom-chat-groups";
const GROUP_SUBJECT = "postroom.chat.group";
const LISTS_PER_PAGE = 512;

type Page = Array<SourceRecord | Refusal>;

export async function* deviceLists(first: Shard): AsyncGenerator<Page, void> {
  const read = async (member: string): Promise<Page> => {
    const stored = await first.newest("devices", member);
    const list = stored && parse<DeviceList>(member, stored, `the list of the devices of ${quote(member)}`);
    if (list instanceof Refusal) return [list];
    // A list at version 0 is an erased member's, whose name must not come along.
    return list?.version ? [[deviceListKey(member), list]] : [];
  };
  for (const members of runsOf(await first.names("devices"), LISTS_PER_PAGE, () => 1))
    yield (await Promise.all(members.map(read))).flat();
}

export async function unfinishedErasures(shard: Shard): Promise<Page> {
  try {
    const parts = await shard.partsOf(JOBS_ROOM);
    const jobs = parts && (await (await viewOf(parts)).metadata());
    return jobs?.length ? [["erasures", JSON.parse(Buffer.from(jobs).toString())]] : [];
  } catch (error) {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    return [new Refusal("STORE_CORRUPT", "the list of the members that are being erased is damaged")];
  }
}

/** The groups and their bookmarks. Their slots hold stream seqs, which mean nothing in another store. */
export async function* groups(broker: Broker): AsyncGenerator<Page, void> {
  const listing = await groupRecord<{ groups: Array<{ id: string }> }>(broker, "directory");
  if (!listing) return;
  if (listing instanceof Refusal) return yield [listing];
  yield fromGroupRecord("directory", listing);
  for (const { id } of listing.groups) yield* bookmarks(broker, `${id}.rooms`);
}

/** A record that grew too large says "split", and has sixteen others below it. Until it says so, those do not count. */
async function* bookmarks(broker: Broker, key: string): AsyncGenerator<Page, void> {
  const node = await groupRecord<string>(broker, key);
  if (node instanceof Refusal) yield [node];
  else if (node === "split") for (const digit of "0123456789abcdef") yield* bookmarks(broker, key + digit);
  else if (node) yield fromGroupRecord(key, node);
}

async function groupRecord<Value>(broker: Broker, key: string): Promise<Value | Refusal | undefined> {
  const stored = await findMessage(broker, GROUP_STREAM, { last_by_subj: `${GROUP_SUBJECT}.${key}` });
  return stored && parse<Value>(key, stored.data, `the feed's record ${quote(key)}`);
}

function parse<Value>(key: string, value: Buffer, what: string): Value | Refusal {
  try {
    return JSON.parse(unseal("", { key, value }).toString());
  } catch {
    return new Refusal("STORE_CORRUPT", `${what} fails its checksum`);
  }
}
