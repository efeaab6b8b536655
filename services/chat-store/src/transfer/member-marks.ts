import { BadLine } from "@postroom/server/line-splitter";
import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { checkName } from "../rules/checks.js";
import type { Cursor } from "../rules/room.js";
import { BadEarlierLine, checkWithinFile, type Given, type MemberFact } from "./lines.js";

export type MemberLimits = Pick<ChatConf, "room_members_max" | "member_devices_max">;

interface Marks extends Partial<Record<"cur" | "read" | "start" | "member", Given>> {
  devices?: Map<string, Given>;
}

/** Gathers the lines about members, which may come in any order, into cursors. */
export class MemberMarks {
  readonly #limits: MemberLimits;
  readonly #members = new Map<string, Marks>();

  constructor(limits: MemberLimits) {
    this.#limits = limits;
  }

  add(fact: MemberFact, line: number): void {
    const { member, value } = fact;
    const { room_members_max: membersMax, member_devices_max: devicesMax } = this.#limits;
    const marks = this.#members.get(checkName("member", member)) ?? {};
    const earlier = fact.tag === "device" ? marks.devices?.get(fact.device) : marks[fact.tag];
    if (earlier)
      throw new BadLine(`${fact.tag} of ${quote(member)} is already given on line ${earlier.line}`);
    if (fact.tag === "device") {
      marks.devices ??= new Map();
      if (marks.devices.set(checkName("device", fact.device), { value, line }).size > devicesMax)
        throw limitReached("member_devices_max", devicesMax, `${quote(member)} has too many devices`);
    } else marks[fact.tag] = { value, line };
    if (this.#members.set(member, marks).size > membersMax)
      throw limitReached("room_members_max", membersMax, "the file has too many members");
  }

  cursors(headSeq: number): Cursor[] {
    return [...this.#members].map(([member, { cur, read, start, member: joined, devices }]): Cursor => {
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
