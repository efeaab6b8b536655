import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Whether a shell could run `command`, which is a path or a name on PATH. */
export function isRunnable(command: string): boolean {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const paths = command.includes("/") ? [command] : folders.map((folder) => join(folder, command));
  return paths.some((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}
