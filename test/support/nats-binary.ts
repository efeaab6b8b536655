import { execFileSync, spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { cacheDir } from "./scope.js";

const VERSION_MIN = "2.10.23";
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const INSTALL = "go install github.com/nats-io/nats-server/v2@v2.10.27 (or: brew install nats-server)";

let found;

/**
 * The path of a nats-server that is new enough: NATS_SERVER_BIN, the one on PATH, or Debian 13's, which is
 * fetched into .cache/. NATS_SERVER_ANY_VERSION=1 lets an older one through, to try the board on it.
 */
export function natsServerBin() {
  const cached = join(cacheDir, "nats-server");
  found ??= [process.env.NATS_SERVER_BIN, "nats-server", cached].find(usable) ?? fetchFromDebian(cached);
  return found;
}

/** vitest's globalSetup: fetches once, before the workers start. */
export function setup() {
  natsServerBin();
}

function usable(bin) {
  const version = bin && /v(\d[\d.]*)/.exec(spawnSync(bin, ["--version"]).stdout ?? "")?.[1];
  if (!version) return false;
  return (
    process.env.NATS_SERVER_ANY_VERSION || version.localeCompare(VERSION_MIN, "en", { numeric: true }) >= 0
  );
}

/** Runs apt on private lists, so it needs no root and changes nothing in the system. */
function fetchFromDebian(target) {
  const archive = existsSync(KEYRING) && debianArchive();
  if (!archive) throw new Error(`The tests need nats-server ${VERSION_MIN} or later on PATH: ${INSTALL}`);
  mkdirSync(cacheDir, { recursive: true });
  const dir = mkdtempSync(join(cacheDir, "apt-"));
  const run = (command, ...args) => execFileSync(command, args, { cwd: dir, stdio: "pipe" });
  try {
    for (const folder of ["parts", "lists/partial", "cache/archives/partial"]) {
      mkdirSync(join(dir, folder), { recursive: true });
    }
    writeFileSync(join(dir, "sources.list"), `deb [signed-by=${KEYRING}] ${archive} trixie main\n`);
    const settings = [
      `Dir::Etc::SourceList=${dir}/sources.list`,
      `Dir::Etc::SourceParts=${dir}/parts`,
      `Dir::State::Lists=${dir}/lists`,
      `Dir::Cache=${dir}/cache`,
      "Acquire::Languages=none",
    ].flatMap((setting) => ["-o", setting]);
    run("apt-get", ...settings, "update");
    run("apt-get", ...settings, "download", "nats-server/trixie");
    const deb = readdirSync(dir).find((name) => name.endsWith(".deb"));
    run("dpkg-deb", "-x", deb, "root");
    renameSync(join(dir, "root/usr/sbin/nats-server"), target);
    return target;
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

/** The main archive that apt is set to use. Its index knows only after an update; its sources always do. */
function debianArchive() {
  const indexed = spawnSync("apt-get", ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]);
  if (indexed.error) return undefined;
  const sources = ["/etc/apt/sources.list.d/debian.sources", "/etc/apt/sources.list"]
    .filter((file) => existsSync(file))
    .map(
      (file) => /^(?:URIs:|deb(?:\s+\[.*\])?)\s+(?!\S*security)(\S+)/m.exec(readFileSync(file, "utf8"))?.[1],
    );
  return [indexed.stdout.toString().split("\n")[0], ...sources].find(Boolean);
}
