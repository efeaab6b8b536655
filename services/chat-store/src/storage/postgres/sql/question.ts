import { type Routine, routine } from "./routine.js";

/** `version` is the room's as of the answer. It is 0 or null once the room's rows are being removed. */
export interface Answer<Value> {
  readonly version: number | null;
  readonly value: Value;
}

/** A question to a room. Many are asked in one call, of any rooms. */
export interface Question<Request, Value> {
  readonly routine: Routine<Answer<Value>>;
  readonly fields: ReadonlyArray<readonly [field: keyof Request, type: "bigint" | "text"]>;
  /** How many are asked in one call, which bounds the size of its answer. */
  readonly batchMax: number;
}

/** `expression` gives the answer for one room `r` and one request `q`. */
export function question<Request, Value>(
  name: string,
  types: Record<keyof Request, "bigint" | "text">,
  type: string,
  expression: string,
  batchMax = 1024,
): Question<Request, Value> {
  const fields = Object.entries(types) as Array<[keyof Request & string, "bigint" | "text"]>;
  const columns = [["id", "bigint"], ...fields];
  const body = `
  RETURN QUERY SELECT r.version, ${expression}
  FROM (SELECT ${columns.map(([field]) => `unnest(_${field}) AS "${field}"`)}) q
  LEFT JOIN LATERAL (SELECT * FROM rooms WHERE id = q.id LIMIT 1) r ON true;`;
  const parameters = columns.map(([field, kind]) => `_${field} ${kind}[]`).join(", ");
  const returns = `version bigint, value ${type}`;
  return { routine: routine(name, { parameters, returns, stable: true, body }), fields, batchMax };
}

export type Seq = { seq: number };
export type Range = { seq: number; end: number; count: number };
export const RANGE = { seq: "bigint", end: "bigint", count: "bigint" } as const;
