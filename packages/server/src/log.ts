import { type Level, type Logger, pino } from "pino";

/** JSON lines on standard output. A line that cannot be written, as on a full disk, is dropped. */
export function createLog(service: string, level: Level): Logger {
  const options = {
    level,
    base: { service, pid: process.pid },
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  // pino's own destination would retry such a line for ever, with the process standing still.
  return pino(
    options,
    process.stdout.on("error", () => {}),
  );
}
