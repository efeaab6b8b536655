import { z } from "zod";
import { TIMER_MS_MAX } from "../timer.js";

/** Reads the text of one conf row. An error's message finishes the sentence "the value ...". */
export type RowType<Value> = z.ZodType<Value, string>;
export type Rows = Readonly<Record<string, RowType<unknown>>>;
export type ConfOf<R extends Rows> = { readonly [Name in keyof R]: z.output<R[Name]> };

export function whole(min = 1, max = Number.MAX_SAFE_INTEGER, whyMax = ""): RowType<number> {
  return z
    .string()
    .regex(/^\d+$/, "must be a whole number in digits, with no sign, unit or separator")
    .transform(Number)
    .refine((value) => value >= min, `must be at least ${min}`)
    .refine((value) => value <= max, `must be at most ${max}${whyMax && `, ${whyMax}`}`);
}

export function oneOf<const Choice extends string>(...choices: [Choice, ...Choice[]]): RowType<Choice> {
  return z
    .string()
    .toLowerCase()
    .pipe(z.enum(choices, `must be one of ${choices.join(", ")}`));
}

export const milliseconds: RowType<number> = whole(1, TIMER_MS_MAX, "which is almost 25 days");
export const flag: RowType<boolean> = oneOf("true", "false").transform((value) => value === "true");
export const optionalText: RowType<string> = z
  .string()
  .regex(/^\P{Cc}*$/u, "must hold no control characters");

/** A row's value runs to the end of its line, so quotes or a trailing comment would join the path. */
export const optionalPath: RowType<string> = optionalText
  .refine((path) => !/^(["']).*\1$/.test(path), "must be written without quotes")
  .refine((path) => !/\s#/.test(path), "must not end in a comment; a comment takes a line of its own");
export const path: RowType<string> = optionalPath.refine((text) => text !== "", "must name a path");

export interface Address {
  readonly host: string;
  readonly port: number;
}

const ADDRESS = /^(\[[0-9a-f:.]+\]|[\w.-]+):(\d{1,5})$/i;

function toAddress(text: string): Address | undefined {
  const [, host, port] = ADDRESS.exec(text) ?? [];
  return host && Number(port) <= 65535 ? { host: host.toLowerCase(), port: Number(port) } : undefined;
}

export const optionalAddress: RowType<Address | undefined> = z
  .string()
  .refine((text) => text === "" || toAddress(text), "must be host:port, such as 127.0.0.1:50051")
  .transform(toAddress);
export const address: RowType<Address> = optionalAddress.pipe(
  z.custom<Address>((value) => value !== undefined, "must be host:port, such as 127.0.0.1:50051"),
);

/** Words with commas between. It may be empty. */
export const wordList: RowType<string[]> = z.string().transform((text) =>
  text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean),
);

export const natsUrls: RowType<URL[]> = wordList
  .transform((urls) => urls.map((url) => (url.includes("://") ? url : `nats://${url}`)))
  .refine(
    (urls) => urls.every((url) => /^(nats|tls):\/\/./i.test(url) && URL.canParse(url)),
    "must be URLs with commas between, such as nats://127.0.0.1:4222",
  )
  .transform((urls) => urls.map((url) => new URL(url)));
