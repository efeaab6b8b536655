import type { z } from "zod";
import type { Page } from "../protocol/common.js";

/** `once` gives the signal for a call that must not be repeated: it aborts in place of the client's next retry. */
export type Handler<Client, Answer, Request = unknown> = (
  client: Client,
  body: Request,
  once: () => AbortSignal,
) => Promise<Answer>;

/** A handler for each call of an interface in the protocol. */
export type Handlers<Client, Calls> = {
  readonly [Name in keyof Calls]: Calls[Name] extends (request: never) => infer Answer
    ? Handler<Client, Answer>
    : never;
};

/** A handler that is given only requests which fit `schema`. */
export function checked<Client, Request, Answer>(
  schema: z.ZodType<Request>,
  handle: Handler<Client, Answer, Request>,
): Handler<Client, Answer> {
  return (client, body, once) => handle(client, schema.parse(body), once);
}

/** Up to `size` items of a list, after the first `skip`. */
export async function pageOf<Item>(list: AsyncIterable<Item>, size: number, skip = 0): Promise<Page<Item>> {
  const items: Item[] = [];
  let skipped = 0;
  for await (const item of list) {
    if (items.length === size) return { items, more: true };
    if (skipped < skip) skipped++;
    else items.push(item);
  }
  return { items, more: false };
}
