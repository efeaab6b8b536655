import type { RoomChange } from "../../rules/room.js";

const REMEMBERED_MAX = 16;

/** The members who need a row of `traces` for a change. One who has joined is found by its inbox. */
export function tracedBy({ messages, cursors }: RoomChange): string[] {
  const members = new Set<string>();
  for (const { sender, mentions } of messages) {
    if (sender) members.add(sender);
    for (const member of mentions) members.add(member);
  }
  for (const { member, joined } of cursors) if (!joined) members.add(member);
  return [...members];
}

/**
 * The last few members whose rows of `traces` this replica has stored in one room, so that a commit need not look for
 * those again. A row stays at least until the room's count of erasures moves, which a trim moves too.
 */
export class TracedMembers {
  #erasures = -1;
  #members: readonly string[] = [];

  unknownAmong(members: string[], erasures: number): string[] {
    return erasures === this.#erasures
      ? members.filter((member) => !this.#members.includes(member))
      : members;
  }

  add(members: readonly string[], erasures: number): void {
    if (members.length === 0) return;
    const known = erasures === this.#erasures ? this.#members : [];
    this.#members = [...known, ...members].slice(-REMEMBERED_MAX);
    this.#erasures = erasures;
  }
}
