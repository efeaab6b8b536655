import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { NewTask } from "@postroom/client";
import { summaryOf } from "@postroom/client/agent/quoting";
import { messageOf } from "@postroom/shared/text";
import { z } from "zod";
import { cannot } from "../../file-errors.js";
import { readStdin } from "../../stdin.js";
import { size } from "../../terminal/format.js";

/** More than a board takes in one call. */
const BYTES_MAX = 4 * 1024 * 1024;
const MESSAGE_CHARS_MAX = 200;
const KEYS = "id, title, text, dependsOn and files";

const ID = z.union([z.string(), z.int().transform(String)], "must be a string or a whole number");
const TASK = z.strictObject({
  id: ID,
  title: z.string().nullish(),
  text: z.string().nullish(),
  dependsOn: z.array(ID).nullish(),
  // As the agents' tool and board.proto spell it.
  depends_on: z.array(ID).nullish(),
  files: z.array(z.string()).nullish(),
});

/** The tasks in a JSON file, or for "-" on standard input. It holds a list, or an object with one as `tasks`. */
export async function readPlan(file: string): Promise<NewTask[]> {
  const source = file === "-" ? "standard input" : file;
  const json = jsonIn(source, await bytesOf(file));
  const list = z.strictObject({ tasks: z.unknown() }).safeParse(json).data?.tasks ?? json;
  if (!Array.isArray(list) || list.length === 0)
    throw new Error(
      `${source} must hold a list of tasks, such as [{"id": "api"}], or an object with only that as "tasks"`,
    );
  return list.map((item, place) => {
    const { data, error } = TASK.safeParse(item);
    if (!data) {
      const { path, message } = error.issues[0] ?? { path: [], message: "" };
      const where = [`task ${place + 1} of ${source}`, ...path.slice(0, 1)].join(", ");
      throw new Error(
        `${where}: ${summaryOf(message, MESSAGE_CHARS_MAX)}. A task has ${KEYS}. Nothing was added.`,
      );
    }
    const dependsOn = [...(data.dependsOn ?? []), ...(data.depends_on ?? [])];
    const { id, title, text, files } = data;
    return { id, title: title ?? "", text: text ?? "", dependsOn, files: files ?? [] };
  });
}

async function bytesOf(file: string): Promise<Buffer> {
  if (file === "-") return readStdin();
  const bytes = await buffer(createReadStream(file, { end: BYTES_MAX })).catch((error: unknown) => {
    throw cannot(`read ${file}`, error);
  });
  if (bytes.length > BYTES_MAX) throw new Error(`${file} is over ${size(BYTES_MAX)}, so add it in parts`);
  return bytes;
}

function jsonIn(source: string, bytes: Buffer): unknown {
  if (!isUtf8(bytes)) throw new Error(`${source} is not UTF-8 text; save it in that encoding`);
  try {
    // Trimming also drops a byte order mark.
    return JSON.parse(bytes.toString().trim() || "[]");
  } catch (error) {
    throw new Error(`${source} is not JSON: ${messageOf(error)}`);
  }
}
