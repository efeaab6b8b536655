// Upgrades the folder in the first argument to version 3, and is killed at the point that the second names.
import { openStoreFolder } from "@postroom/store/store-folder";
import { format, steps } from "./made-up-format.js";

const [root, lastPoint] = process.argv.slice(2);
const reached = (point) => point === lastPoint && process.kill(process.pid, "SIGKILL");
const log = { info: (_, message) => reached(message) };
await openStoreFolder(root, format(3), { steps: steps(reached), log });
