import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfiguredService } from "@postroom/server/configure";
import type { ServiceDefinition } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import { Argument, type Command } from "commander";
import { addChoiceFlags, type Choice, choiceOf } from "../chat/backup/selection.js";
import { oneName } from "../parse.js";
import { print, printJson } from "../terminal/output.js";
import { showTable } from "../terminal/table.js";
import { pageBeside } from "./web-command.js";

/** Server code is loaded on demand, so that the other commands start without it. */
const SERVICES: Readonly<Record<string, () => Promise<{ definition: ServiceDefinition }>>> = {
  "chat-store": () => import("@postroom/chat-store/definition"),
  board: () => import("@postroom/board/definition"),
};
const LOCAL_DIR = "conf";

interface Flags {
  readonly conf?: string;
  readonly json?: boolean;
}

interface ServeFlags extends Flags, Partial<Choice> {
  readonly web?: boolean;
  readonly webListen?: string;
  readonly restore?: string;
}

/** `shippedDir` is the package's own conf folder. */
export function addServiceCommands(program: Command, shippedDir: string): void {
  const choosingServices = (command: Command): Command =>
    command
      .addArgument(new Argument("[service]", "one service instead of both").choices(Object.keys(SERVICES)))
      .option(
        "--conf <file>",
        'its conf file, or "-" for standard input (default: the one in ./conf, or else the shipped one)',
      );

  const serveCommand = choosingServices(program.command("serve"))
    .description("run the services; neither starts unless both confs are good")
    .option("--web", "also serve the web page")
    .option("--web-listen <host:port>", "the same, at this address (default: 127.0.0.1:8052)")
    .option("--restore <dir>", "restore this backup of chat-store before taking a call", oneName);
  addChoiceFlags(serveCommand).action(async (name: string | undefined, flags: ServeFlags) => {
    // Until the server listens for SIGHUP itself, the signal would end the process.
    process.on("SIGHUP", () => {});
    const services = withRestore(await configureAll(name, flags, shippedDir), flags);
    const { serve } = await import("@postroom/server/serve");
    const withPage = flags.web || flags.webListen !== undefined;
    await serve(services, withPage ? await pageBeside(services, flags.webListen, shippedDir) : undefined);
  });

  program
    .command("init")
    .description("write the conf files into ./conf, to edit; it never overwrites")
    .action(async () => {
      mkdirSync(LOCAL_DIR, { recursive: true });
      for (const { confFile } of await definitions(undefined)) {
        const file = join(LOCAL_DIR, confFile);
        const kept = existsSync(file);
        if (!kept) writeFileSync(file, readFileSync(join(shippedDir, confFile)), { flag: "wx" });
        await print(kept ? `kept ${file}, which is already there` : `wrote ${file}`);
      }
    });

  choosingServices(program.command("conf").description("work with conf files").command("check"))
    .description("check the conf without starting anything, and show each value and where it is set")
    .option("--json", "print JSON, one service a line")
    .action(async (name: string | undefined, flags: Flags) => {
      for (const service of await configureAll(name, flags, shippedDir)) await showConf(service, flags);
    });
}

function withRestore(services: ConfiguredService[], flags: ServeFlags): ConfiguredService[] {
  const [dir, choice] = [flags.restore, choiceOf(flags)];
  if (dir === undefined) {
    if (Object.values(choice).flat().length === 0) return services;
    throw new StartupError("--skip, --skip-group and --bring-back need --restore");
  }
  const chatStore = services.find(({ definition }) => definition.name === "chat-store");
  if (!chatStore) throw new StartupError("--restore takes a backup of chat-store, so serve that");
  const restore: ConfiguredService["restore"] = async (preparation) => {
    const { restoreBeforeServing } = await import("../chat/backup/before-serving.js");
    await restoreBeforeServing(dir, choice, preparation);
  };
  return services.map((service) => (service === chatStore ? { ...service, restore } : service));
}

function definitions(name: string | undefined): Promise<ServiceDefinition[]> {
  const chosen = Object.entries(SERVICES).filter(([known]) => !name || known === name);
  return Promise.all(chosen.map(async ([, load]) => (await load()).definition));
}

/** Throws one StartupError with the problems of every chosen service. */
async function configureAll(
  name: string | undefined,
  { conf }: Flags,
  shippedDir: string,
): Promise<ConfiguredService[]> {
  if (conf !== undefined && !name) {
    throw new StartupError(`--conf is one service's file, so name it: ${Object.keys(SERVICES).join(" or ")}`);
  }
  const { configure } = await import("@postroom/server/configure");
  const services: ConfiguredService[] = [];
  const problems: string[] = [];
  for (const definition of await definitions(name)) {
    const local = join(LOCAL_DIR, definition.confFile);
    const file = conf ?? (existsSync(local) ? local : join(shippedDir, definition.confFile));
    try {
      services.push(configure(definition, file, join(shippedDir, "defaults")));
    } catch (error) {
      if (!(error instanceof StartupError)) throw error;
      problems.push(error.message);
    }
  }
  if (problems.length > 0) throw new StartupError(problems.join("\n"));
  return services;
}

async function showConf({ definition, settings }: ConfiguredService, { json }: Flags): Promise<void> {
  if (json) return printJson({ service: definition.name, settings });
  await showTable({}, settings, { ROW: (s) => s.row, VALUE: (s) => s.value, "SET AT": (s) => s.origin });
  await print(`${definition.name}: the conf is good`, "");
}
