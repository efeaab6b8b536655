import type { FeedTools } from "../feed-tools.js";

export interface Pass {
  readonly room: string;
  /** 0 for a notice. */
  readonly seq: number;
  readonly passedMs: number;
  /** The frame that held it, which tells a retry of the commit from a second pass. */
  readonly frame?: string;
}

export interface Passes {
  /** The latest passed_over_max, oldest first. */
  readonly latest: readonly Pass[];
  readonly count: number;
}

const NONE: Passes = { latest: [], count: 0 };

/** What a group's workers have given up on, as the record `group/<id>/passed`. */
export class PassedOver {
  readonly #tools: FeedTools;
  readonly #key: string;

  constructor(tools: FeedTools, groupId: string) {
    this.#tools = tools;
    this.#key = `group/${groupId}/passed`;
  }

  async read(): Promise<Passes> {
    return (await this.#tools.records.read<Passes>(this.#key)) ?? NONE;
  }

  async add(more: Passes): Promise<void> {
    const isSame = (a: Pass, b: Pass): boolean => !!a.frame && a.frame === b.frame && a.seq === b.seq;
    await this.#tools.records.update<Passes>(this.#key, ({ latest, count } = NONE) => {
      if (more.count === 0 || more.latest.some((pass) => latest.some((kept) => isSame(kept, pass))))
        return undefined;
      return {
        latest: [...latest, ...more.latest].slice(-this.#tools.conf.passed_over_max),
        count: count + more.count,
      };
    });
  }

  /** The count stays. */
  async forget(rooms: ReadonlySet<string>): Promise<void> {
    await this.#tools.records.update<Passes>(this.#key, ({ latest, count } = NONE) => {
      const others = latest.filter(({ room }) => !rooms.has(room));
      return others.length < latest.length ? { latest: others, count } : undefined;
    });
  }
}
