import { type ApiError, failedWith, fromApiError } from "../error.js";
import { type Broker, jsonOf, type Outgoing } from "../exchange.js";

/** JetStream's answer to a request: the fields of `Answer`, or an error. */
export type Reply<Answer> = Partial<Answer> & { readonly error?: ApiError };

export const nanos = (milliseconds: number): number => milliseconds * 1e6;

/** `endpoint` is the part of the subject after "$JS.API.", such as "STREAM.INFO.name". */
export function apiRequest(endpoint: string, body: object): Outgoing {
  return { subject: `$JS.API.${endpoint}`, data: JSON.stringify(body) };
}

/** Takes the first reply, and throws if that is an error. */
export async function ask<Answer>(broker: Broker, request: Outgoing): Promise<Answer> {
  const reply = await askUntil<Answer>(broker, request, () => true);
  if (reply.error) throw fromApiError(reply.error);
  return reply as Answer;
}

/**
 * Every broker hears a request to the API, and one that is cut off, deposed or starting up can answer ahead
 * of the leader. Only the first answer is passed on to us, so the request is repeated until one is `sound`,
 * and must be safe to repeat. If time runs out, the last error that a broker gave is thrown.
 */
export async function askUntil<Answer>(
  broker: Broker,
  request: Outgoing,
  sound: (reply: Reply<Answer>) => boolean,
  signal?: AbortSignal,
): Promise<Reply<Answer>> {
  let reply: Reply<Answer> = {};
  try {
    await broker.exchange({
      requests: [request],
      repeats: true,
      signal,
      receive(message) {
        reply = jsonOf(message);
        return sound(reply);
      },
    });
  } catch (error) {
    throw reply.error && !failedWith(error, "disconnected") ? fromApiError(reply.error) : error;
  }
  return reply;
}
