import pLimit, { type LimitFunction } from "p-limit";
import { API_CODE, BrokerError, failedWith } from "../error.js";
import type { Broker } from "../exchange.js";
import { apiRequest, askUntil, type Reply } from "./api.js";
import type { StreamMessage } from "./reader.js";
import { streamInfo } from "./streams.js";

/** Reads of single messages. They go to a stream's leader, since a direct get may reach a follower that lags. */

/** Few enough that the last is answered within its timeout, and that the answers fit the broker's buffer. */
const READS_AT_ONCE = 32;
const limits = new WeakMap<Broker, LimitFunction>();

export interface Stored extends StreamMessage {
  readonly data: Buffer;
  header(name: string): string | undefined;
}

/** Which message to get: the last on a subject, or the first on a subject from a seq on. */
export type Selector = { last_by_subj: string } | { seq: number; next_by_subj: string };

interface Got {
  readonly message: { seq: number; subject: string; time: string; hdrs?: string; data?: string };
}

export function findMessage(broker: Broker, stream: string, selector: Selector): Promise<Stored | undefined> {
  return get(broker, stream, selector, isAnswer);
}

/**
 * A message that was once stored at `seq`. Undefined means that it has been deleted.
 *
 * A broker that lags also says that there is no such message. So that is believed only once a leader has
 * shown that it is past `seq`, and asking again for nats_retry_ms has brought only denials.
 */
export async function storedAt(broker: Broker, stream: string, seq: number): Promise<Stored | undefined> {
  const found = await get(broker, stream, { seq }, isAnswer);
  if (found) return found;
  if (!(await streamInfo(broker, stream, seq)))
    throw new BrokerError(`the stream ${stream} is gone`, API_CODE.noStream);
  const waiting = new AbortController();
  const sound = (reply: Reply<Got>): boolean => {
    if (saysNone(reply)) setTimeout(() => waiting.abort(), broker.conf.nats_retry_ms).unref();
    return "message" in reply;
  };
  return get(broker, stream, { seq }, sound, waiting.signal).catch((error: unknown) =>
    failedWith(error, API_CODE.noMessage) ? undefined : Promise.reject(error),
  );
}

/** Every subject that matches and holds a message, as of the stream seq `seqMin` or later. */
export async function storedSubjects(
  broker: Broker,
  stream: string,
  pattern: string,
  seqMin: number,
): Promise<string[]> {
  type Page = { total: number; state: { last_seq: number; subjects?: Record<string, number> } };
  let found: string[] = [];
  for (;;) {
    const request = apiRequest(`STREAM.INFO.${stream}`, { subjects_filter: pattern, offset: found.length });
    const { state, total = 0 } = await limitOf(broker)(() =>
      askUntil<Page>(broker, request, (reply) => (reply.state?.last_seq ?? -1) >= seqMin),
    );
    const page = Object.keys(state?.subjects ?? {});
    found = found.concat(page);
    if (page.length === 0 || found.length >= total) return found;
  }
}

async function get(
  broker: Broker,
  stream: string,
  selector: Selector | { seq: number },
  sound: (reply: Reply<Got>) => boolean,
  signal?: AbortSignal,
): Promise<Stored | undefined> {
  const request = apiRequest(`STREAM.MSG.GET.${stream}`, selector);
  // A lone broker has no leader that could know better.
  const isGone = ({ error }: Reply<Got>): boolean =>
    error?.err_code === API_CODE.noStream && !broker.clustered;
  const reply = await limitOf(broker)(() =>
    askUntil<Got>(broker, request, (each) => sound(each) || isGone(each), signal),
  );
  if (isGone(reply)) throw new BrokerError(`the stream ${stream} is gone`, API_CODE.noStream);
  const { message } = reply;
  if (!message) return undefined;
  const { seq, subject, time, hdrs = "", data = "" } = message;
  return {
    seq,
    subject,
    data: Buffer.from(data, "base64"),
    storedMs: Date.parse(time),
    header: (name) =>
      Buffer.from(hdrs, "base64").toString().split(`\r\n${name}:`)[1]?.split("\r\n")[0]?.trim(),
  };
}

function isAnswer(reply: Reply<Got>): boolean {
  return "message" in reply || saysNone(reply);
}

function saysNone({ error }: Reply<Got>): boolean {
  return error?.err_code === API_CODE.noMessage;
}

function limitOf(broker: Broker): LimitFunction {
  const limit = limits.get(broker) ?? pLimit(READS_AT_ONCE);
  limits.set(broker, limit);
  return limit;
}
