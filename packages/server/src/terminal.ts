import { styleText } from "node:util";
import { printable } from "@postroom/shared/text";

/** Messages that a terminal is spared: the greeting has the addresses, and `postroom conf check` the conf. */
const LEFT_TO_THE_GREETING = ["conf", "listening"];

/** A line of the JSON log as a person would read it, or nothing. */
export function readableLine(json: string): string {
  const { time, level, service, pid: _, msg, ...fields } = JSON.parse(json) as Record<string, unknown>;
  if (LEFT_TO_THE_GREETING.includes(String(msg))) return "";
  const clock = new Date(String(time)).toTimeString().slice(0, 8);
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return `${printable(`${clock} ${service}${level === "info" ? "" : ` ${level}`}: ${msg}${details.join("")}`)}\n`;
}

export function greeting(running: ReadonlyArray<{ name: string; address: string }>): string {
  const width = Math.max(...running.map(({ name }) => name.length));
  const lines = running.map(({ name, address }) => `  ${name.padEnd(width)}  ${address}\n`);
  return `\n${styleText("bold", "Postroom is running.")} Ctrl-C stops it.\n\n${lines.join("")}\n`;
}
