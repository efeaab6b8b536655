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
import { noteBrokerUse } from "./broker-use.js";
import { cacheDir } from "./scope.js";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

/** The two brokers that Postroom is tested on, each as the Debian release that ships it. */
const SUITES = { newest: "forky", oldest: "trixie" };

const NOT_ON_DEBIAN = `nats-server is fetched only on Debian. Download it from
https://github.com/nats-io/nats-server/releases, and set NATS_SERVER_NEWEST to the path of a 2.15 or later
and NATS_SERVER_OLDEST to that of a 2.10.27. With only NATS_SERVER_BIN set, to any from 2.10.23 on,
everything runs but the tests that mix versions.`;

/**
 * The path of the "newest" or the "oldest" nats-server, which is fetched into .cache/ unless
 * NATS_SERVER_NEWEST or NATS_SERVER_OLDEST gives it.
 */
export function brokerBin(age) {
  if (!SUITES[age]) throw new Error(`a broker is "newest" or "oldest", not "${age}"`);
  const cached = join(cacheDir, `nats-server-${SUITES[age]}`);
  return process.env[variableOf(age)] || (existsSync(cached) ? cached : fetchFromDebian(age, cached));
}

/** The broker of every test that names none: the newest, or what BROKER or NATS_SERVER_BIN chooses. */
export function natsServerBin() {
  noteBrokerUse();
  return process.env.NATS_SERVER_BIN || brokerBin(process.env.BROKER || "newest");
}

/** The 10 of a nats-server 2.10.27. */
export function minorVersionOf(bin) {
  return Number(/v2\.(\d+)\./.exec(execFileSync(bin, ["--version"]))[1]);
}

/** Avoids a start-up race that leaves a clustered 2.10 broker mute. See docs/replicas.md. */
export function clusteredBrokerEnv(bin) {
  return minorVersionOf(bin) <= 10 ? { GOMAXPROCS: "1" } : {};
}

/** vitest's globalSetup: fetches once, before the workers start. */
export function setup() {
  if (!process.env.NATS_SERVER_BIN) for (const age of Object.keys(SUITES)) brokerBin(age);
}

function variableOf(age) {
  return `NATS_SERVER_${age.toUpperCase()}`;
}

/** Runs apt on private lists, so it needs no root and changes nothing in the system. */
function fetchFromDebian(age, target) {
  const suite = SUITES[age];
  const archive = existsSync(KEYRING) && debianArchive();
  if (!archive) throw new Error(NOT_ON_DEBIAN);
  mkdirSync(cacheDir, { recursive: true });
  const dir = mkdtempSync(join(cacheDir, "apt-"));
  const run = (command, ...args) => execFileSync(command, args, { cwd: dir, stdio: "pipe" });
  try {
    for (const folder of ["parts", "lists/partial", "cache/archives/partial"]) {
      mkdirSync(join(dir, folder), { recursive: true });
    }
    writeFileSync(join(dir, "sources.list"), `deb [signed-by=${KEYRING}] ${archive} ${suite} main\n`);
    const settings = [
      `Dir::Etc::SourceList=${dir}/sources.list`,
      `Dir::Etc::SourceParts=${dir}/parts`,
      `Dir::State::Lists=${dir}/lists`,
      `Dir::Cache=${dir}/cache`,
      "Acquire::Languages=none",
    ].flatMap((setting) => ["-o", setting]);
    run("apt-get", ...settings, "update");
    run("apt-get", ...settings, "download", `nats-server/${suite}`);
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
