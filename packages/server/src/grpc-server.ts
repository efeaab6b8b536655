import { promisify } from "node:util";
import {
  logVerbosity,
  Server,
  type ServerCredentials,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  ServerListenerBuilder,
  setLogVerbosity,
} from "@grpc/grpc-js";
import { methodDefinition } from "@postroom/contracts/method";
import type { Address } from "@postroom/shared/conf/values";
import type { Refusal } from "@postroom/shared/refusal";
import { refusalToStatus } from "@postroom/shared/refusal-wire";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import type { Gatekeeper } from "./access/gatekeeper.js";
import { allowLongDeadlines } from "./deadlines.js";
import type { ServerConf } from "./rows.js";
import type { Dispatcher } from "./rpc/dispatcher.js";
import type { Carrier, Route } from "./rpc/handlers.js";
import { paceOpening } from "./rpc/paced-opening.js";
import { retireResettingConnections } from "./rpc/resets.js";

const HEALTH_PATH = "/grpc.health.v1.Health/";

/**
 * Builds the server. The service's calls are taken over at the interceptor, the one layer of grpc-js
 * that reads a request only when asked to; its handler streams buffer sixteen.
 */
export function createGrpcServer(
  conf: ServerConf,
  routes: ReadonlyArray<Route | Carrier>,
  dispatcher: Dispatcher,
  gatekeeper: Gatekeeper,
): Server {
  const byPath = new Map(routes.map((route) => [methodDefinition(route.method).path, route]));
  const intercept: ServerInterceptor = ({ path }, call) => {
    const route = byPath.get(path);
    if (route) return new ServerInterceptingCall(call, { start: () => void dispatcher.serve(route, call) });
    return path.startsWith(HEALTH_PATH) ? new ServerInterceptingCall(call) : needingToken(call, gatekeeper);
  };
  const server = new Server({
    interceptors: [intercept],
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": conf.request_bytes_max,
    "grpc.keepalive_time_ms": conf.keepalive_ms,
    "grpc.keepalive_timeout_ms": conf.keepalive_timeout_ms,
  });
  allowLongDeadlines(server);
  const following = [...byPath].filter(([, { method }]) => method.methodKind === "server_streaming");
  paceOpening(server, new Set(following.map(([path]) => path)), dispatcher.turns);
  retireResettingConnections(server);
  for (const path of byPath.keys()) server.register(path, () => {}, unchanged, unchanged, "unary");
  return server;
}

const unchanged = (bytes: Buffer): Buffer => bytes;

function needingToken(call: ServerInterceptingCallInterface, gatekeeper: Gatekeeper): ServerInterceptingCall {
  const listener = new ServerListenerBuilder().withOnReceiveMetadata((metadata, next) => {
    try {
      gatekeeper.admit(metadata);
    } catch (refusal) {
      return call.sendStatus(refusalToStatus(refusal as Refusal));
    }
    next(metadata);
  });
  return new ServerInterceptingCall(call, { start: (next) => next(listener.build()) });
}

/** grpc-js reports the system's code only inside its message. */
const BIND_PROBLEMS = [
  ["EADDRINUSE", "the port is in use"],
  ["EADDRNOTAVAIL", "this machine has no such address"],
  ["EACCES", "this user may not take that port"],
] as const;

/** Starts listening, and gives the address with the port that was really bound. */
export async function listen(server: Server, at: Address, credentials: ServerCredentials): Promise<string> {
  // grpc-js would print a failure to bind as well as report it.
  if (!process.env.GRPC_VERBOSITY) setLogVerbosity(logVerbosity.NONE);
  try {
    return `${at.host}:${await promisify(server.bindAsync.bind(server))(`${at.host}:${at.port}`, credentials)}`;
  } catch (error) {
    const cause = BIND_PROBLEMS.find(([code]) => messageOf(error).includes(code))?.[1] ?? messageOf(error);
    throw new StartupError(
      `cannot listen on ${at.host}:${at.port}: ${cause}; the row listen sets the address`,
    );
  }
}
