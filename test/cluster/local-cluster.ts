import { createWriteStream, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { BoardService } from "@postroom/contracts/board";
import { ChatStoreService } from "@postroom/contracts/chat";
import { Command } from "commander";
import { Child } from "../support/child.js";
import { clusteredBrokerEnv, natsServerBin } from "../support/nats-binary.js";
import { ROUTES_BOUND } from "../support/nats-cluster.js";
import { startPostgresCluster } from "../support/postgres-cluster.js";
import { keptServerDir, SUPERUSER } from "../support/postgres-programs.js";
import { freePort, repoRoot, Scope } from "../support/scope.js";
import { postroomBin } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";
import { until } from "./support.js";

const CONF_DIR = join(repoRoot, "conf", "cluster");
const POSTGRES_PORTS = [5441, 5442, 5443];
const BROKER_PORTS = [4222, 4223, 4224];
const ROUTE_PORTS = [6222, 6223, 6224];
const SERVICES = [
  ["chat-store", ChatStoreService, "chatstore.conf", "POSTROOM_CHAT_STORE_LISTEN", [50051, 50053]],
  ["board", BoardService, "board.conf", "POSTROOM_BOARD_LISTEN", [50052, 50054]],
];

const options = new Command("npm run cluster --")
  .description(
    "Runs conf/cluster on loopback: a PostgreSQL primary and two standbys for chat-store, three brokers for " +
      "the board, and two replicas of each service.",
  )
  .option("--dir <folder>", "where the data and logs are kept", join(repoRoot, "data", "cluster"))
  .option("--free-ports", "use any free ports instead of the usual ones")
  .parse()
  .opts();
const dir = resolve(options.dir);
const scope = new Scope();
const addressOf = await chooseAddresses();
const interrupted = new Promise((stop) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
});

try {
  copyConf();
  const ready = startAll();
  if (await Promise.race([ready.then(announce), interrupted.then(() => false)])) await interrupted;
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
await scope.close();
process.exit();

async function chooseAddresses() {
  const addresses = new Map();
  const servicePorts = SERVICES.flatMap((service) => service.at(-1));
  for (const port of [...POSTGRES_PORTS, ...BROKER_PORTS, ...ROUTE_PORTS, ...servicePorts]) {
    addresses.set(port, `127.0.0.1:${options.freePorts ? await freePort() : port}`);
  }
  return (port) => addresses.get(Number(port));
}

function copyConf() {
  mkdirSync(dir, { recursive: true });
  for (const name of readdirSync(CONF_DIR)) {
    const text = readFileSync(join(CONF_DIR, name), "utf8");
    writeFileSync(
      join(dir, name),
      text.replaceAll(/127\.0\.0\.1:(\d+)/g, (_, port) => addressOf(port)),
    );
  }
}

/** The replicas start last, so that they are the first to stop. */
async function startAll() {
  const stores = [await startDatabase(), await startBrokers()];
  return [...stores, ...(await Promise.all(SERVICES.map(startReplicas)))];
}

/** Copies a process's output to a log file, and has it stopped cleanly, by `signal`, at the end. */
function supervise(name, child, signal) {
  const log = createWriteStream(join(dir, `${name}.log`));
  log.write(child.stdout + child.stderr);
  for (const output of [child.process.stdout, child.process.stderr]) output.pipe(log, { end: false });
  scope.defer(() => child.kill(signal));
  return child;
}

function launch(name, command, args, env) {
  return supervise(name, new Child(scope, command, args, { cwd: dir, env }), "SIGTERM");
}

async function startDatabase() {
  const root = await keptServerDir(join(dir, "postgres"));
  const places = POSTGRES_PORTS.map((port, index) => ({
    port: Number(addressOf(port).split(":")[1]),
    dataDir: join(root, String(index + 1)),
  }));
  // A superuser can run programs, so other users of this machine must not be one.
  const hba = [`host all ${SUPERUSER} 127.0.0.1/32 reject`];
  const settings = { shared_buffers: "128MB", wal_segment_size: "16MB" };
  const { servers, primary } = await startPostgresCluster(scope, { places, hba, settings });
  return servers.map((server, index) => {
    const name = `postgres-${index + 1}`;
    const { pid } = supervise(name, server.child, "SIGINT").process;
    return { name, address: server.address, pid, role: server === primary ? "primary" : "standby" };
  });
}

function startBrokers() {
  const bin = natsServerBin();
  const start = async (port, index) => {
    const name = `nats-${index + 1}`;
    const child = launch(name, bin, ["-c", `${name}.conf`], clusteredBrokerEnv(bin));
    await child.printed(ROUTES_BOUND);
    return { name, address: `nats://${addressOf(port)}`, pid: child.process.pid };
  };
  return Promise.all(BROKER_PORTS.map(start));
}

function startReplicas([service, descriptor, confFile, listenVariable, ports]) {
  const start = async (port, index) => {
    const [name, address] = [`${service}-${index + 1}`, addressOf(port)];
    const args = [postroomBin, "serve", service, "--conf", confFile];
    const child = launch(name, process.execPath, args, { [listenVariable]: address });
    await child.printed(/"msg":"listening"/);
    const { health } = stockClient(scope, descriptor, address);
    await until(`${name} is serving`, async () => (await health()) === "SERVING");
    return { name, address, pid: child.process.pid };
  };
  return Promise.all(ports.map(start));
}

function announce(groups) {
  for (const { name, address, pid, role = "" } of groups.flat()) {
    console.log(`${name.padEnd(14)}${address.padEnd(25)}pid ${pid} ${role}`.trimEnd());
  }
  console.log(`\nThe cluster is ready. Data and logs are in ${dir}. Ctrl-C stops it.`);
  return true;
}
