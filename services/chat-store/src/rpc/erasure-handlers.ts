import { setTimeout as delay } from "node:timers/promises";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, limitReached } from "@postroom/shared/refusal";
import { storedCount } from "@postroom/shared/room-size";
import type { MemberSearch } from "../erase/member-search.js";
import { type Manner, NOTHING, RoomEraser, sum } from "../erase/room-eraser.js";
import { existingRoom } from "../read/existing-room.js";
import { firstSeqSince } from "../read/seek.js";
import { checkEraseAllowed, checkName, checkWithinHead } from "../rules/checks.js";
import { roomNotFound } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import { rereading, unlessOutdated } from "../storage/outdated-view.js";
import { wireRoom } from "../wire/forms.js";
import { type Amount, destroy, withEdits } from "../write/erasing-commands.js";
import { afterLanding, roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

const PROGRESS_MS = 250;

export function erasureHandlers({
  conf,
  host,
  storage,
  writer,
  departures,
  memberEraser,
}: Context): ChatHandlers<"eraseMessages" | "eraseMember" | "trimRoom" | "destroyRoom"> {
  const eraser = new RoomEraser(storage, writer, conf);

  /** Runs an erasure and logs how much went, even if it then failed. */
  const logged = async (
    what: string,
    { room, dryRun }: { room: string; dryRun: boolean },
    call: Pick<Call, "turn" | "grant">,
    work: (manner: Manner) => Promise<void>,
  ): Promise<Amount> => {
    let total = NOTHING;
    let [landed, finished] = [false, false];
    try {
      await work({
        dryRun,
        pace: call,
        counted: (part) => {
          total = sum(total, part);
          landed = !dryRun;
        },
      });
      finished = true;
      return total;
    } catch (error) {
      throw landed ? afterLanding(error) : error;
    } finally {
      if (!dryRun && (finished || total.count > 0))
        host.log.info({ token: call.grant.name, room, messages: total.count, bytes: total.bytes }, what);
    }
  };

  return {
    eraseMessages: {
      access: inRoom("admin"),
      async handle(request, call) {
        checkEraseAllowed(conf);
        const name = checkName("room", request.room);
        if (request.seqs.length > conf.erase_seqs_max)
          throw limitReached("erase_seqs_max", conf.erase_seqs_max, `there are ${request.seqs.length} seqs`);
        const seqs = [...new Set(request.seqs)].sort((a, b) => a - b);
        if (!seqs[0]) throw invalidField("seqs", "must hold at least one seq, and each must be 1 or more");
        const room = await existingRoom(storage, name);
        const { state } = room;
        checkWithinHead("seqs", seqs.at(-1) ?? 0, state);
        // A real erasure finds the edits as it commits, so that it misses none that is made meanwhile.
        const going = request.dryRun ? await withEdits(room, seqs) : seqs;
        const { count, bytes } = await logged("erased messages", request, call, (manner) =>
          eraser.erase(name, state, going, manner),
        );
        return { erasedCount: count, erasedBytes: bytes };
      },
    },
    eraseMember: {
      access: { level: "admin", scope: "handler" },
      async handle({ member, dryRun }, call) {
        checkEraseAllowed(conf);
        checkName("member", member);
        const { search, ended } = dryRun
          ? memberEraser.dryRun(member, call.grant, call.signal)
          : await memberEraser.start(member, call.grant);
        const over = Promise.allSettled([ended]);
        do await call.send(progressOf(search));
        while (!(await Promise.race([over, delay(PROGRESS_MS)])));
        await ended.catch((error: unknown) => Promise.reject(dryRun ? error : afterLanding(error)));
        await call.send({
          ...progressOf(search),
          emptiedRooms: search.emptiedRooms.sort(),
          loneMemberRooms: search.loneMemberRooms.sort(),
          done: !search.damage,
        });
        if (search.damage) throw search.damage;
      },
    },
    trimRoom: {
      access: inRoom("admin"),
      async handle(request, call) {
        checkEraseAllowed(conf);
        const name = checkName("room", request.room);
        if (request.beforeMs < 0) throw invalidField("before_ms", "must not be negative");
        if (request.throughSeq > 0 === request.beforeMs > 0)
          throw invalidField("through_seq", "or before_ms must be given, and not both");
        const { state, throughSeq } = await rereading(async () => {
          const room = await existingRoom(storage, name);
          const lastSeq = request.throughSeq || (await firstSeqSince(room, request.beforeMs)) - 1;
          return { state: room.state, throughSeq: lastSeq };
        });
        const { count, bytes } = await logged("trimmed a room", request, call, async (manner) => {
          await eraser.trim(name, state, throughSeq, manner);
          if (!manner.dryRun) await eraser.eraseOrphanedEdits(name, state, manner);
        });
        return {
          room: await roomAfterWrite(storage, conf, name, state.version),
          trimmedCount: count,
          trimmedBytes: bytes,
        };
      },
    },
    destroyRoom: {
      access: inRoom("admin"),
      async handle({ room: name, dryRun, createdMs }, { grant }) {
        checkEraseAllowed(conf);
        const found = await storage.room(checkName("room", name));
        if (!found) throw roomNotFound(name);
        const { state } = found;
        if (state.destroyed || (createdMs !== undefined && createdMs !== state.createdMs)) return {};
        // A damaged room must be destroyed all the same.
        const metadata = async () => (await found.metadata().catch(unlessDamaged)) ?? new Uint8Array();
        const room = await wireRoom({ name, state, metadata }, conf).catch(unlessOutdated);
        if (!room) return {};
        if (dryRun) return { room };
        if (!(await writer.run(name, destroy(name, state.incarnation, departures)))) return {};
        host.log.info({ token: grant.name, room: name, messages: storedCount(state) }, "destroyed a room");
        return { room };
      },
    },
  };
}

function progressOf({ searchedRooms, changedRooms, erased }: MemberSearch) {
  return { searchedRooms, changedRooms, erasedCount: erased.count, erasedBytes: erased.bytes };
}
