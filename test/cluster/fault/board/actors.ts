import { setTimeout as delay } from "node:timers/promises";
import { despiteOutages, soon } from "../callers.js";
import { entryOf } from "./history.js";

/* Each actor gives one step of a caller, which the workload repeats. */

/** Sends a post to either replica, with the same ts, until it is durable. Some are then sent once more. */
export function retryingPoster({ history, random, boards, name, callers }) {
  let count = 0;
  return async () => {
    const call = { id: `${name} #${++count}`, attempts: 0 };
    history.posts.push(call);
    const post = { paneId: name, text: call.id, ts: BigInt(count) };
    const untilDurable = async () => {
      let ordinal;
      await callers.until(`${call.id} is durable`, async () => {
        ordinal = await callers.guard(durableOrdinal(random.pick(boards), post, call));
        return ordinal;
      });
      return ordinal;
    };
    call.ordinal = await untilDurable();
    if (random.below(4) === 0) call.again = await untilDurable();
    await delay(random.below(200));
  };
}

/** Single posts with no ts, which nothing but the board keeps from being stored twice. */
export function oneShotPoster({ history, random, boards, name }) {
  let count = 0;
  return async () => {
    const call = { id: `${name} #${++count}`, attempts: 0 };
    history.posts.push(call);
    call.ordinal = await durableOrdinal(random.pick(boards), { paneId: name, text: call.id }, call);
    await delay(random.below(400));
  };
}

/** Bursts of NATS posts, with a ts or without. They thin out while `isBehind`, so a slow machine can catch up. */
export function publisher({ history, random, name }, connection, isBehind) {
  let count = 0;
  return async () => {
    for (let left = 1 + random.below(4); left > 0; left--) {
      const id = `${name} #${++count}`;
      const post = { pane_id: name, text: id, ...random.pick([{}, { ts: count }]) };
      connection.publish("default.board.post", JSON.stringify(post));
      history.published.push({ id, publisher: name, healthy: false });
    }
    await delay(random.below(800) + (isBehind() ? 3000 : 0));
  };
}

/** Takes a few frames from either replica, and resumes as docs/board.md says that a careful watcher does. */
export class Watcher {
  /** The newest ordinal that it has passed and knows to be final. */
  settled = 0;
  #setting;
  #onPost;

  constructor(setting, onPost) {
    this.#setting = setting;
    this.#onPost = onPost;
  }

  /** One Watch call, which ends early if `enough` says so. */
  async watch(enough) {
    const { history, random, boards, name } = this.#setting;
    await delay(random.below(400));
    const frames = [];
    history.watches.push({ watcher: name, afterOrdinal: this.settled, frames });
    const stream = random.pick(boards).board.watch({ afterOrdinal: BigInt(this.settled) }, soon());
    let [position, framesLeft] = [this.settled, 2 + random.below(60)];
    await despiteOutages(async () => {
      for await (const { gap, posts, durableOrdinal } of stream) {
        frames.push({
          gap: gap && [gap.fromOrdinal, gap.toOrdinal],
          posts: posts.map(entryOf),
          durableOrdinal,
        });
        posts.forEach(this.#onPost);
        position = Math.max(position, gap?.toOrdinal ?? 0, posts.at(-1)?.ordinal ?? 0);
        this.settled = Math.min(position, durableOrdinal);
        if (--framesLeft === 0 || enough()) break;
      }
    })().finally(() => stream.cancel());
  }
}

/** Makes one attempt at a post, and gives its ordinal if the answer is that it is durable. */
async function durableOrdinal({ board }, post, call) {
  call.attempts++;
  const answer = await despiteOutages(() => board.post({ post }, soon()))();
  return answer?.durable ? answer.ordinal : undefined;
}
