import { givenName, type Subject } from "@postroom/client/agent/claims";
import { labelOf } from "@postroom/client/agent/directory";
import { allClaims } from "@postroom/client/agent/lists";
import { projectFileOf } from "@postroom/client/agent/project";
import { summaryOf } from "@postroom/client/agent/quoting";
import { spanOf } from "@postroom/client/agent/times";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { collect, span } from "../parse.js";
import { moment } from "../terminal/format.js";
import { show, warn } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { type PaneFlags, paneOption } from "./pane-flags.js";
import {
  checkSpelling,
  fileAt,
  fileCalled,
  PROJECT_HELP,
  type Project,
  type ProjectFlags,
  projectLabel,
  projectOf,
  projectOption,
} from "./project.js";
import { inSession, type Place, readingSession } from "./session.js";

interface ClaimFlags extends PaneFlags, ProjectFlags {
  readonly file?: string[];
  readonly ttl?: number;
}

/** The largest ttl_ms that its field holds. A longer one is cut to this, for the board to refuse. */
const TTL_MS_MAX = 2 ** 32 - 1;
/** A claim may have hundreds of files, which --json lists. */
const CLAIM_CHARS_MAX = 120;

const NAMES_HELP = `
A name stands for a file if it exists, has a folder that exists, starts with ./ or ../, or ends with / or
an extension. The path is from the current folder, and a file of another repository is claimed in that one's project.
Every spelling of it, in every worktree, is one claim. A folder covers what is under it.
The files of a task are freed only with the task.
${PROJECT_HELP}`;

export function addClaimCommands(group: Command): void {
  const onSubject = (verb: string): Command =>
    group
      .command(`${verb} [names...]`)
      .addOption(paneOption().makeOptionMandatory())
      .option("--file <path>", "a file or a folder, even if it does not look like one; repeatable", collect)
      .addOption(projectOption())
      .addHelpText("after", NAMES_HELP);

  onSubject("claim")
    .description("take or renew a lease on files or a name, all or none; exits 1 if another pane holds any")
    .option("--ttl <time>", "how long to hold it, such as 10m (default: while the pane is seen)", span)
    .action((names: string[], flags: ClaimFlags) => {
      const { pane: paneId, ttl = 0 } = flags;
      const home = projectOf(flags);
      for (const name of names) checkSpelling(home, name, { isName: !fileCalled(home, name) });
      for (const path of flags.file ?? []) checkSpelling(home, path);
      const subject = subjectOf(home, names, flags);
      return inSession(group, async ({ board, session, call }) => {
        const claim = await board.claim(
          { session, paneId, ...subject, ttlMs: Math.min(ttl, TTL_MS_MAX) },
          call,
        );
        const sequel = claim.lasting ? `, and on for as long as ${paneId} is seen` : "";
        await show(
          group.opts(),
          claim,
          `claimed ${wordsFor(claim)} until ${moment(claim.expiresMs)}${sequel}`,
        );
      });
    });

  onSubject("release")
    .description("end a claim of your own, or free some of its files")
    .action((names: string[], flags: ClaimFlags) =>
      inSession(group, (place) => release(group, place, names, flags)),
    );

  group
    .command("claims")
    .description("list the claims that are held, in every project unless --project is given")
    .addOption(projectOption())
    .action((flags: ProjectFlags) => readingSession(group, (place) => listClaims(group, place, flags)));
}

function subjectOf(home: Project, given: readonly string[], { file: paths = [] }: ClaimFlags): Subject {
  if (given.length + paths.length === 0) throw new Error("give a name, a path or --file");
  const found = given.map((name) => fileCalled(home, name));
  const [name = "", second] = given.filter((_, place) => !found[place]);
  if (second !== undefined)
    throw new Error(
      `${quote(name)} and ${quote(second)} are no paths, and a claim has one name; for a file, use --file`,
    );
  const files = [...found.filter((file) => file !== undefined), ...paths.map((path) => fileAt(home, path))];
  const project = files[0]?.project ?? home.project;
  const stray = files.find((file) => file.project !== project);
  if (stray)
    throw new Error(`a claim is of one project, and these files are in ${project} and ${stray.project}`);
  return { project, name, files: files.map(({ path }) => path) };
}

function wordsFor(subject: Subject): string {
  const name = givenName(subject);
  const list = subject.files.map((file) => (file === "." ? "the whole project" : file)).join(", ");
  return name && list ? `${name} (${list})` : name || list;
}

async function release(
  group: Command,
  place: Place,
  names: readonly string[],
  flags: ClaimFlags,
): Promise<void> {
  const { board, session, call } = place;
  const home = projectOf(flags);
  const free = async (subject: Subject): Promise<boolean> =>
    (await board.release({ session, paneId: flags.pane, ...subject }, call)).released;
  const tell = (released: boolean, subject: Subject): Promise<void> =>
    show(group.opts(), { released }, `${released ? "released" : "nobody holds"} ${wordsFor(subject)}`);

  const subject = subjectOf(home, names, flags);
  if (await free(subject)) return tell(true, subject);

  // The claim may have been taken with no project, or before a file of that name was made or removed.
  const [name = ""] = flags.file || names.length > 1 ? [] : names;
  const path = projectFileOf(name, home.cwd, home)?.path;
  const own = (await allClaims(place)).filter(
    (claim) => claim.paneId === flags.pane && !claim.taskId && claim.name === (claim.files[0] ? path : name),
  );
  const meant = own.find(
    ({ project }) => project === home.project || (!project && flags.project === undefined),
  );
  if (meant) return tell(await free({ project: meant.project, name: meant.name, files: [] }), meant);
  await tell(false, subject);
  if (own[0])
    warn(`You hold one of that name in the project ${projectLabel(own[0].project)}; give --project.`);
}

async function listClaims(group: Command, place: Place, flags: ProjectFlags): Promise<void> {
  const { project } = projectOf(flags);
  const all = await allClaims(place);
  const claims = flags.project === undefined ? all : all.filter((claim) => claim.project === project);
  await showTable<(typeof claims)[number]>(group.opts(), claims, {
    CLAIM: (claim) => summaryOf(wordsFor(claim), CLAIM_CHARS_MAX),
    HOLDER: labelOf,
    "HELD FOR": (claim) => spanOf(claim.nowMs - claim.claimedMs),
    "ENDS IN": ({ expiresMs, nowMs, lasting, taskId }) =>
      `${spanOf(expiresMs - nowMs)}${lasting ? " unless seen" : ""}${taskId && `, or with task ${taskId}`}`,
    ...(claims.some((claim) => claim.project !== project) && {
      PROJECT: (claim) => projectLabel(claim.project),
    }),
  });
}
