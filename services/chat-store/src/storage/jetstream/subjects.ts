/** The broker keeps this many records of a room. A checkpoint has moved older ones into pages. */
export const RECORDS_KEPT = 128;

/** The name under which the directory of rooms is stored as a room. No caller's name holds a control character. */
export const DIRECTORY = "\0directory";

/**
 * The names of one shard's two streams, and of their subjects.
 *
 * The log has a subject for each room's latest records, one for each room in each inbox, one for each
 * inbox that has been locked, one for each member's list of devices, one for sweeps and one for probes. The
 * broker repeats the headers of all it stores there as news. The other stream holds the pages of the rooms' tables.
 */
export class Subjects {
  readonly logStream: string;
  readonly pageStream: string;
  /** These five are prefixes. */
  readonly log: string;
  readonly news: string;
  readonly turn: string;
  readonly hold: string;
  readonly imports: string;
  readonly page: string;
  readonly sweep: string;
  readonly probe: string;

  /** The names of shard 0 carry no number. */
  constructor(shard: number) {
    const [suffix, root] = shard === 0 ? ["", "postroom.chat"] : [`-${shard}`, `postroom.chat.${shard}`];
    this.logStream = `postroom-chat-log${suffix}`;
    this.pageStream = `postroom-chat-pages${suffix}`;
    this.log = `${root}.log`;
    this.news = `${root}.feed`;
    this.turn = `${root}.turn`;
    this.hold = `${root}.hold`;
    this.imports = `${root}.import`;
    this.sweep = `${this.log}.sweep`;
    this.page = `${root}.page`;
    this.probe = `${this.log}.probe`;
  }

  /** With no room, the pattern for all. */
  room(room?: string): string {
    return `${this.log}.room.${room === undefined ? "*" : encodeName(room)}`;
  }

  /** With no room, the pattern for all of the member's. */
  inbox(member: string, room?: string): string {
    return `${this.log}.inbox.${encodeName(member)}.${room === undefined ? "*" : encodeName(room)}`;
  }

  devices(member: string): string {
    return `${this.log}.devices.${encodeName(member)}`;
  }

  inboxLock(member: string): string {
    return `${this.log}.lock.${encodeName(member)}`;
  }
}

/** A name as one token of a subject. */
export function encodeName(name: string): string {
  return Buffer.from(name).toString("base64url");
}

export function decodeName(token = ""): string {
  return Buffer.from(token, "base64url").toString();
}
