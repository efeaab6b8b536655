import type { ServerConf } from "../rows.js";
import type { Lane } from "./fair-queue.js";
import { MemoryPool } from "./memory-pool.js";
import { RequestsArriving } from "./requests-arriving.js";
import { Turns } from "./turns.js";
import { UnreadFrames } from "./unread-frames.js";

/** The share of send_bytes_max that each lane has, on top of it, for the pages that are being built. */
const BUILDING_SHARE = 1 / 4;

/** What all the calls of a process share: the main thread's time, and each kind of memory. */
export class Capacity {
  readonly turns = new Turns();
  readonly unread: UnreadFrames;
  /** Apart from `unread`, so that no stalled caller can keep a page from being built. */
  readonly building: Record<Lane, MemoryPool>;
  readonly arriving: RequestsArriving;
  /** What long calls keep between their frames. */
  readonly working: MemoryPool;

  constructor(conf: ServerConf) {
    const pool = (bytesMax: number): MemoryPool => new MemoryPool(bytesMax, conf.stall_ms);
    const buildingBytes = conf.send_bytes_max * BUILDING_SHARE;
    this.unread = new UnreadFrames(pool(conf.send_bytes_max), conf.stall_ms);
    this.building = { prompt: pool(buildingBytes), bulk: pool(buildingBytes) };
    this.arriving = new RequestsArriving(pool(conf.receive_bytes_max), conf.receive_bytes_max);
    this.working = pool(conf.working_bytes_max);
  }
}
