import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { storeAfter } from "@postroom/broker/jetstream/writes";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Unlock } from "../storage.js";
import type { Subjects } from "./subjects.js";

/** In units of nats_timeout_ms: a lock that stands this long was left by a replica that died. */
export const ABANDONED_TIMEOUTS = 2;
const WAIT_TIMEOUTS = 5;

/**
 * Keeps other replicas from adding to a member's inbox. The lock is the last message on the member's
 * subject: it holds its holder's id, or nothing once it is released.
 */
export async function lockInbox(
  broker: Broker,
  subjects: Subjects,
  member: string,
  pauseMs: number,
): Promise<Unlock> {
  const subject = subjects.inboxLock(member);
  const id = randomUUID();
  const timeoutMs = broker.conf.nats_timeout_ms;
  const unlockAt =
    (seq: number): Unlock =>
    () =>
      storeAfter(broker, seq, { subject }).catch(() => {});
  let seen = { seq: 0, atMs: performance.now() };
  for (const untilMs = seen.atMs + WAIT_TIMEOUTS * timeoutMs; performance.now() < untilMs; ) {
    const last = await findMessage(broker, subjects.logStream, { last_by_subj: subject });
    const [seq, holder] = [last?.seq ?? 0, last?.data.toString() ?? ""];
    if (holder === id) return unlockAt(seq);
    if (seq !== seen.seq) seen = { seq, atMs: performance.now() };
    try {
      if (holder === "" || performance.now() - seen.atMs > ABANDONED_TIMEOUTS * timeoutMs) {
        return unlockAt(await storeAfter(broker, seq, { subject, data: id }));
      }
    } catch (error) {
      if (!failedWith(error, "conflict")) throw error;
    }
    await delay(Math.random() * pauseMs);
  }
  throw new Refusal("STORE_UNAVAILABLE", `other replicas are busy with the inbox of ${quote(member)}`);
}
