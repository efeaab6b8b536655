import { BadLine } from "@postroom/server/line-splitter";
import { limitReached, type Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { checkName } from "../rules/checks.js";
import { wasLetIn } from "../rules/membership.js";
import type { Cursor } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { BadEarlierLine, checkWithinFile, type Given, type MemberFact, type MemberMark } from "./lines.js";

export type MemberLimits = Pick<
  ChatConf,
  "room_members_max" | "member_devices_max" | "member_metadata_bytes_max"
>;

interface Marks extends Partial<Record<MemberMark, Given>> {
  devices?: Map<string, Given>;
  /** In base64. */
  member_metadata?: { readonly text: string; readonly line: number };
}

/** Gathers the lines about members, which may come in any order, into cursors. */
export class ImportedCursors {
  readonly #limits: MemberLimits;
  readonly #members = new Map<string, Marks>();

  constructor(limits: MemberLimits) {
    this.#limits = limits;
  }

  add(fact: MemberFact, line: number): void {
    const { member } = fact;
    const { room_members_max: membersMax, member_devices_max: devicesMax } = this.#limits;
    const marks = this.#members.get(checkName("member", member)) ?? {};
    const earlier = fact.tag === "device" ? marks.devices?.get(fact.device) : marks[fact.tag];
    if (earlier)
      throw new BadLine(`${fact.tag} of ${quote(member)} is already given on line ${earlier.line}`);
    if (fact.tag === "device") {
      marks.devices ??= new Map();
      if (marks.devices.set(checkName("device", fact.device), { value: fact.value, line }).size > devicesMax)
        throw limitReached("member_devices_max", devicesMax, `${quote(member)} has too many devices`);
    } else if (fact.tag === "member_metadata") {
      const [{ length }, limit] = [fact.bytes, this.#limits.member_metadata_bytes_max];
      if (length > limit)
        throw limitReached("member_metadata_bytes_max", limit, `the metadata has ${length} bytes`);
      marks.member_metadata = { text: fact.bytes.toString("base64"), line };
    } else marks[fact.tag] = { value: fact.value, line };
    // Members and guests each have the limit, and which a cursor is shows only at the end.
    if (this.#members.set(member, marks).size > 2 * membersMax) throw this.#tooMany();
  }

  /** The cursors, and the room's counters of them. */
  finish(
    headSeq: number,
  ): { cursors: Cursor[] } & Pick<RoomState, "cursorCount" | "memberCount" | "leftCount"> {
    const cursors = this.#cursors(headSeq);
    const memberCount = cursors.filter(wasLetIn).length;
    if (Math.max(memberCount, cursors.length - memberCount) > this.#limits.room_members_max)
      throw this.#tooMany();
    return {
      cursors,
      cursorCount: cursors.length,
      memberCount,
      leftCount: cursors.filter(({ left }) => left).length,
    };
  }

  #tooMany(): Refusal {
    return limitReached("room_members_max", this.#limits.room_members_max, "the file has too many members");
  }

  #cursors(headSeq: number): Cursor[] {
    return [...this.#members].map(([member, marks]): Cursor => {
      const {
        cur,
        read,
        start,
        hidden,
        member: joined,
        left,
        devices,
        muted,
        member_metadata: metadata,
      } = marks;
      if (joined?.value && left?.value)
        throw new BadEarlierLine(left.line, `${quote(member)} has both joined and left`);
      const setting = muted?.value ? muted : metadata;
      if (setting && !joined?.value && !left?.value)
        throw new BadEarlierLine(
          setting.line,
          `${quote(member)} has settings, but has neither joined nor left`,
        );
      if (hidden) checkWithinFile("the last hidden seq", hidden, headSeq);
      const deliveredSeq = cur?.value ?? 0;
      const checkBehind = (what: string, given: Given | undefined): void => {
        if (given) checkWithinFile("the cursor", given, headSeq);
        if (given && given.value > deliveredSeq)
          throw new BadEarlierLine(given.line, `${what} is past the delivered one`);
      };
      checkBehind("the cursor", cur);
      checkBehind("the read cursor", read);
      checkBehind("the start", start);
      for (const mark of devices?.values() ?? []) checkBehind("the device's cursor", mark);
      return {
        member,
        deliveredSeq,
        readSeq: read?.value ?? 0,
        joined: joined?.value === 1,
        ...(left?.value === 1 && { left: true }),
        ...(hidden && hidden.value > 0 && { hiddenSeq: hidden.value }),
        ...(muted?.value === 1 && { muted: true }),
        ...(metadata && { metadata: metadata.text }),
        ...(start && { startSeq: start.value }),
        ...(devices && {
          devices: [...devices].map(([device, { value }]) => ({
            device,
            deliveredSeq: value,
            registration: 0,
          })),
        }),
      };
    });
  }
}
