import type { DescService } from "@bufbuild/protobuf";
import type { ConfSchema } from "@postroom/shared/conf/load";
import type { ConfOf } from "@postroom/shared/conf/values";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Health } from "./health.js";
import type { RestoreNoteStore } from "./restore-note.js";
import type { ServerRows } from "./rows.js";
import type { Carrier, Route } from "./rpc/handlers.js";

/** All that the server needs to know to run a service. */
export interface ServiceDefinition<R extends ServerRows = ServerRows> extends ConfSchema<R> {
  /** As typed after `postroom serve`. */
  readonly name: string;
  readonly service: DescService;
  /** The file's name in conf/ and in conf/defaults/. */
  readonly confFile: string;
  readonly envPrefix: string;
  /** Opens the store. A StartupError is shown to the operator as one plain line. */
  open(conf: ConfOf<R>, host: Host): Promise<OpenService>;
}

export interface OpenService {
  readonly routes: ReadonlyArray<Route | Carrier>;
  /** Absent if the service cannot be restored as it starts. */
  readonly restoreNote?: RestoreNoteStore;
  /** Called after the last call has ended. */
  close(): Promise<void>;
}

/** What is lent to work that must be done before the service takes a call. */
export interface Preparation {
  /** Where the work alone can call the service, with every right. */
  readonly address: string;
  readonly token: string;
  readonly restoreNote: RestoreNoteStore | undefined;
  readonly log: Logger;
  /** Aborts when the process is to stop. */
  readonly signal: AbortSignal;
}

/** What the server lends to a service. */
export interface Host {
  readonly log: Logger;
  readonly metrics: Registry;
  readonly health: Health;
  /** Stops the process, for a fault found after start-up that only an operator can mend. */
  fail(error: Error): void;
}
