import { execFile } from "node:child_process";
import { chownSync, existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { cacheDir } from "./scope.js";

const run = promisify(execFile);
const DEBIAN_ROOT = "/usr/lib/postgresql";
const NOBODY = 65534;

export const SUPERUSER = "postgres";
/** The name of the database, and of the role that owns it, which is no superuser. */
export const OWNER = "postroom";

/** Options for spawn. PostgreSQL refuses to run as root. */
export const serverUser = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

function debianFolders() {
  const versions = existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT) : [];
  return versions.sort((a, b) => b - a).map((version) => join(DEBIAN_ROOT, version, "bin"));
}

/** The path of one of PostgreSQL's programs, such as pg_dump, from the folder that the server is in. */
export function postgresProgram(name) {
  const { POSTGRES_BIN, PATH = "" } = process.env;
  const folders = POSTGRES_BIN ? [POSTGRES_BIN] : [...PATH.split(delimiter), ...debianFolders()];
  const server = folders.map((folder) => join(folder, "postgres")).find((file) => existsSync(file));
  if (server) return join(dirname(realpathSync(server)), name);
  throw new Error(
    `No PostgreSQL server was found in ${POSTGRES_BIN || `PATH or ${DEBIAN_ROOT}`}. Install version 15 or later ` +
      "(apt-get install postgresql, or brew install postgresql@18), or set POSTGRES_BIN to the folder of its programs.",
  );
}

/** Runs one of PostgreSQL's programs to its end, as the user that servers run as. */
export function runPostgresProgram(name, args, input = "") {
  const running = run(postgresProgram(name), args, { ...serverUser, cwd: "/" });
  // A program that ends before it has read its input is reported by its exit code.
  running.child.stdin.on("error", () => {}).end(input);
  return running;
}

/** A temporary folder that a server can write to. */
export function serverDir(scope) {
  const dir = scope.tempDir();
  if (serverUser.uid) chownSync(dir, serverUser.uid, serverUser.gid);
  return dir;
}

/** Makes a lasting folder that a server can write to. */
export async function keptServerDir(dir) {
  mkdirSync(dir, { recursive: true });
  await giveToServer(dir);
  await run("test", ["-w", dir], { ...serverUser, cwd: "/" }).catch(() => {
    throw new Error(
      `PostgreSQL cannot write to ${dir}. Under root it runs as nobody, who must be able to reach it.`,
    );
  });
  return dir;
}

/** Gives a file or folder to the user that servers run as, as PostgreSQL demands of its data and its TLS key. */
export async function giveToServer(path) {
  if (serverUser.uid) await run("chown", ["-R", `${serverUser.uid}:${serverUser.gid}`, path]);
}

async function makeTemplate(scope, template, walSegmentMb) {
  const made = join(serverDir(scope), "data");
  const options = ["--encoding=UTF8", "--locale=C", "--no-sync", `--wal-segsize=${walSegmentMb}`];
  await runPostgresProgram("initdb", [...options, `--username=${SUPERUSER}`, made]);
  const statements = [
    `create role ${OWNER} login`,
    `alter database postgres rename to ${OWNER}`,
    `alter database ${OWNER} owner to ${OWNER}`,
  ];
  const alone = ["--single", "-F", "-D", made, "-c", "exit_on_error=on", "template1"];
  await runPostgresProgram("postgres", alone, `${statements.join("\n")}\n`);

  // The template appears whole, by a rename. Of workers that make it at once, the first wins.
  const staged = `${template}.${crypto.randomUUID()}`;
  mkdirSync(cacheDir, { recursive: true });
  await run("cp", ["-R", made, staged]);
  try {
    renameSync(staged, template);
  } catch (error) {
    rmSync(staged, { recursive: true });
    if (!existsSync(template)) throw error;
  }
}

/** Makes `dataDir` the folder of an empty database. initdb is slow, so its result is kept and copied. */
export async function makeDataDir(scope, dataDir, walSegmentMb) {
  const { stdout } = await runPostgresProgram("postgres", ["--version"]);
  const template = join(cacheDir, `${stdout.match(/[\w.]+/g).join("-")}-wal-${walSegmentMb}`);
  if (!existsSync(template)) await makeTemplate(scope, template, walSegmentMb);
  await run("cp", ["-R", template, dataDir]);
  await giveToServer(dataDir);
}
