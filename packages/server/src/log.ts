import { Console } from "node:console";
import { Writable } from "node:stream";
import { type DestinationStream, type Level, type Logger, pino } from "pino";
import { readableLine } from "./terminal.js";

export function createLog(service: string, level: Level, destination = standardOutput()): Logger {
  const options = {
    level,
    base: { service, pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return pino(options, destination);
}

export function plainLinesTo(output: Writable): DestinationStream {
  return { write: (line) => void output.write(readableLine(line)) };
}

/** JSON lines, or plain ones on a terminal. A line that cannot be written, as on a full disk, is dropped. */
function standardOutput(): DestinationStream {
  // pino's own destination would retry such a line for ever, with the process standing still.
  const output = process.stdout.on("error", () => {});
  return output.isTTY ? plainLinesTo(output) : output;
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
