import { Refusal } from "@postroom/shared/refusal";
import type { RoomChange } from "../../rules/room.js";
import type { RoomView } from "../room-view.js";
import type { StagedRoom } from "../storage.js";
import type { Shard } from "./shard.js";
import type { Shards } from "./shards.js";
import { StagedPages } from "./staged-room.js";

/** An import. Its shard is chosen before its first page, and enters the directory only when it is published. */
export class PlacedStage implements StagedRoom {
  readonly #shards: Shards;
  #shard: Shard | undefined;
  #pages: StagedRoom;

  constructor(shards: Shards, name: string) {
    this.#shards = shards;
    this.#pages = new StagedPages(shards.first, name);
  }

  get room(): RoomView {
    return this.#pages.room;
  }

  async add(change: RoomChange): Promise<void> {
    if (!this.#shard) {
      this.#shard = await this.#shards.placements.choose(change.room);
      this.#pages = new StagedPages(this.#shard, change.room);
    }
    return this.#pages.add(change);
  }

  async publish(): Promise<boolean> {
    const { name } = this.room;
    if (!this.#shard) return false;
    const shard = await this.#shards.placements.place(name, this.#shard);
    if (shard === this.#shard) return this.#pages.publish();
    if ((await shard.snapshots.get(name))?.room.state.destroyed === false) return false;
    throw new Refusal("CHAT_RETRY", "a rival gave this name to another shard during the import", {
      room: name,
    });
  }

  discard(): Promise<void> {
    return this.#pages.discard();
  }
}
