import type { Records } from "../write/records.js";
import { type Bookmark, further, pack, unpack } from "./bookmark.js";

/** A group's stored bookmarks, a record for each room. A bookmark only moves forward, so saves are safe to race. */
export class Bookmarks {
  readonly #records: Records;
  readonly #prefix: string;

  constructor(records: Records, groupId: string) {
    this.#records = records;
    this.#prefix = `group/${groupId}/room/`;
  }

  async get(room: string): Promise<Bookmark | undefined> {
    const numbers = await this.#records.read<number[]>(this.#prefix + room);
    return numbers && unpack(numbers);
  }

  async save(bookmarks: ReadonlyMap<string, Bookmark>): Promise<void> {
    await Promise.all(
      [...bookmarks].map(([room, bookmark]) =>
        this.#records.update<number[]>(this.#prefix + room, (stored) =>
          further(stored && unpack(stored), bookmark) === bookmark ? pack(bookmark) : undefined,
        ),
      ),
    );
  }

  async *pages(): AsyncGenerator<Array<[room: string, bookmark: Bookmark]>, void> {
    for await (const page of this.#records.pages(this.#prefix))
      yield page.map(({ key, value }) => [key.slice(this.#prefix.length), unpack(value as number[])]);
  }
}
