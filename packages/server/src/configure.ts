import { join } from "node:path";
import type { ServerCredentials } from "@grpc/grpc-js";
import { type LoadedConf, loadConf } from "@postroom/shared/conf/load";
import { Gatekeeper } from "./access/gatekeeper.js";
import { serverCredentials } from "./access/tls.js";
import { type ServerRows, serverConflicts } from "./rows.js";
import type { Preparation, ServiceDefinition } from "./service.js";

export interface ConfiguredService extends LoadedConf<ServerRows> {
  readonly definition: ServiceDefinition;
  readonly credentials: ServerCredentials;
  readonly gatekeeper: Gatekeeper;
  /** Runs once the store is open. The service listens only after it has succeeded. */
  readonly restore?: (preparation: Preparation) => Promise<void>;
}

/** Reads and checks a service's conf and the files that it names. Creates nothing. */
export function configure(
  definition: ServiceDefinition,
  file: string,
  defaultsDir: string,
): ConfiguredService {
  const loaded = loadConf<ServerRows>(
    { rows: definition.rows, conflicts: (conf) => [...serverConflicts(conf), ...definition.conflicts(conf)] },
    {
      defaults: [join(defaultsDir, "server.conf"), join(defaultsDir, definition.confFile)],
      file,
      envPrefix: definition.envPrefix,
      env: process.env,
    },
  );
  return {
    ...loaded,
    definition,
    credentials: serverCredentials(loaded.conf),
    gatekeeper: new Gatekeeper(loaded.conf.auth_tokens_file),
  };
}
