import { connect } from "node:http2";
import { methodDefinition } from "@postroom/contracts/method";
import { Frame } from "@postroom/server/rpc/frame";

/** The HTTP/2 code with which the server resets the stream of a stalled caller. */
export const CUT = 11;

export function rawSession(scope, address) {
  const session = connect(`http://${address}`, { maxSessionMemory: 1000 }).on("error", () => {});
  scope.defer(() => session.destroy());
  return session;
}

/** A call that reads nothing. A grpc-js client would take sixteen frames before it stalled. */
export function rawCall(session, method, headers = {}) {
  const path = methodDefinition(method).path;
  return session
    .request({ ":method": "POST", ":path": path, "content-type": "application/grpc", ...headers })
    .on("error", () => {});
}

/** One call for each request, spread over some connections. None of them reads its responses. */
export function stalledCalls(scope, address, method, requests, { connections = 1, headers } = {}) {
  const sessions = Array.from({ length: connections }, () => rawSession(scope, address));
  return requests.map((request, index) =>
    rawCall(sessions[index % connections], method, headers).end(Frame.encode(method.input, request).bytes),
  );
}
