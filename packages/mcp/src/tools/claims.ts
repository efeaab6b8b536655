import type { Subject } from "@postroom/client/agent/claims";
import { nameOf, quoteId } from "@postroom/client/agent/quoting";
import { spanOf } from "@postroom/client/agent/times";
import { isRefusal } from "@postroom/shared/refusal";
import { z } from "zod";
import { numeric, paths, word } from "../arguments.js";
import { checkSpelling, fileOf, isPath, quotePath, quotePaths } from "../files.js";
import type { Pane } from "../pane.js";
import { ToolError } from "../problems.js";
import { tool } from "../tool.js";

/** The most that the request can carry. The board has a lower limit of its own. */
const TTL_SECONDS_MAX = 4_000_000;

export const claim = tool({
  name: "claim",
  description:
    "Keep other agents off files, or a name, until you release them. All or none. A task's files need no claim.",
  input: {
    files: paths.optional().describe("Files or folders, from the project's root."),
    name: word.optional().describe("Anything else, such as a port."),
    ttl_seconds: numeric(z.number().positive().max(TTL_SECONDS_MAX))
      .optional()
      .describe("To end it at a set time."),
  },
  async run(pane, { name = "", files = [], ttl_seconds = 0 }, call) {
    const subject = subjectOf(pane, name, files);
    checkSpelling(name, pane.place, subject.name !== "");
    for (const path of files) checkSpelling(path, pane.place);
    const request = { ...pane.own, ...subject, ttlMs: Math.ceil(ttl_seconds * 1000) };
    const held = await pane.board.claim(request, call).catch((error) => {
      throw namingHolder(error, "Nothing was claimed. Do other work, or post to the holder.");
    });
    const until = held.lasting ? "until you release it" : `for ${spanOf(held.expiresMs - Date.now())}`;
    return [
      `You hold ${phraseOf({ ...subject, files: held.files })} ${until}.`,
      held.files.length === 0 && "It is only a name: to protect files, give files.",
    ];
  },
});

export const release = tool({
  name: "release",
  description: "Give up files or a name that you claimed.",
  input: { files: paths.optional(), name: word.optional() },
  async run(pane, { name = "", files = [] }, call) {
    // What is on the disk may have changed since the claim, so a name that the pane holds is taken as it is.
    const named = files.length === 0 ? (pane.seen?.claims.filter((held) => held.name === name) ?? []) : [];
    const own = named.find(({ project }) => project === pane.place.project) ?? named[0];
    const subject = own ? { project: own.project, name, files } : subjectOf(pane, name, files);
    const { released } = await pane.board.release({ ...pane.own, ...subject }, call).catch((error) => {
      throw (
        namingWhole(error, subject) ??
        namingHolder(error, "Only its holder can release it, so leave it alone.")
      );
    });
    const phrase = phraseOf(subject);
    return [released ? `Released ${phrase}.` : `You held no claim on ${phrase}. Nobody holds it.`];
  },
});

/** Files of another repository, such as a submodule, are claimed in that project, where the hook looks for them. */
function subjectOf({ place }: Pane, name: string, paths: readonly string[]): Subject {
  if (name === "" && paths.length === 0) throw new ToolError("Give files, or a name.");
  const isFile = isPath(name, place, paths.length === 0);
  const files = [...(isFile ? [name] : []), ...paths].map((path) => fileOf(path, place));
  const [project = place.project, other] = new Set(files.map((file) => file.project));
  if (other !== undefined) {
    throw new ToolError(
      `These files are in different repositories, ${quotePaths([project, other])}. Make one call for each.`,
    );
  }
  return { project, name: isFile ? "" : name, files: files.map(({ path }) => path) };
}

function phraseOf({ name, files }: Subject): string {
  return [name && quotePath(name), quotePaths(files)].filter(Boolean).join(" with ");
}

/** For the release of what the pane holds only as part of a task, or of a wider claim. */
function namingWhole(error: unknown, subject: Subject): ToolError | undefined {
  if (!isRefusal(error, "INVALID_FIELD")) return undefined;
  const { task, claim } = error.metadata;
  const whole = task
    ? `task ${quoteId(task)}, whose files are freed when update_task ends it or gives it up`
    : claim && `your claim ${quotePath(claim)}, so release that`;
  return whole ? new ToolError(`Not released: ${phraseOf(subject)} goes with ${whole}.`) : undefined;
}

/** Turns CLAIM_HELD into words for a model, and gives any other error back. */
function namingHolder(error: unknown, advice: string): unknown {
  if (!isRefusal(error, "CLAIM_HELD")) return error;
  const { name = "", file, holder = "", persona = "", expires_ms, lasting, task } = error.metadata;
  const by = nameOf({ paneId: holder, persona });
  const facts = [
    file && file !== name
      ? `${quotePath(file)} overlaps the claim ${quotePath(name)}, held by ${by}`
      : `${quotePath(name)} is held by ${by}`,
    task && `for task ${quoteId(task)}`,
    !lasting && `for ${spanOf(Number(expires_ms) - Date.now())} more`,
  ];
  return new ToolError(`${facts.filter(Boolean).join(" ")}. ${advice}`);
}
