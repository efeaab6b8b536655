import { Console } from "node:console";
import { Writable } from "node:stream";
import { type Level, type Logger, pino } from "pino";
import { readableLine } from "./terminal.js";

/**
 * JSON lines on standard output, or plain ones if that is a terminal. A line that cannot be written, as on a
 * full disk, is dropped.
 */
export function createLog(service: string, level: Level): Logger {
  const options = {
    level,
    base: { service, pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  // pino's own destination would retry such a line for ever, with the process standing still.
  const output = process.stdout.on("error", () => {});
  return pino(options, output.isTTY ? { write: (line) => void output.write(readableLine(line)) } : output);
}

/**
 * Silences `console` until the result is called. Libraries print to it what they cannot handle, which may be
 * raw traffic with users' text in it. Every failure that matters reaches the log by another way.
 */
export function muteConsole(): () => void {
  const original = globalThis.console;
  globalThis.console = new Console(new Writable({ write: (_chunk, _encoding, done) => done() }));
  return () => {
    globalThis.console = original;
  };
}
