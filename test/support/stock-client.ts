import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import { methodDefinition } from "@postroom/contracts/method";
import { refusalFromStatus } from "@postroom/shared/refusal-wire";
import { service as healthService } from "grpc-health-check";

/** Decoded messages with numbers for bigints and no type names, which makes expectations short. */
export function plain(value) {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map(plain);
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).filter(([key]) => key !== "$typeName");
  return Object.fromEntries(fields.map(([key, field]) => [key, plain(field)]));
}

/**
 * Plain grpc-js with no retries, as a caller in any language would have. A unary method gives a promise
 * and rejects with a Refusal where there is one. A streaming method gives the grpc-js stream; where only
 * the request streams, the answer is the stream's `response`. A Buffer is sent as it is.
 */
export function stockClient(scope, service, address, { token, creds, channel } = {}) {
  const client = new Client(address, creds ?? credentials.createInsecure(), {
    "grpc.use_local_subchannel_pool": 1,
    "grpc.initial_reconnect_backoff_ms": 20,
    "grpc.max_reconnect_backoff_ms": 100,
    ...channel,
  });
  scope.defer(() => client.close());
  const metadata = (options) => {
    const sent = new Metadata({ waitForReady: options.waitForReady ?? true });
    if (token) sent.set("authorization", `Bearer ${token}`);
    return sent;
  };
  const settle = (resolve, reject) => (error, response) =>
    error ? reject(refusalFromStatus(error) ?? error) : resolve(response);

  const bind = (method) => {
    const codec = [
      methodDefinition(method).path,
      (init) =>
        Buffer.isBuffer(init) ? init : Buffer.from(toBinary(method.input, create(method.input, init))),
      (bytes) => plain(fromBinary(method.output, bytes)),
    ];
    const owned = (stream) => {
      scope.defer(() => stream.cancel());
      return stream.on("error", () => {});
    };
    return {
      unary: (request = {}, options = {}) =>
        new Promise((resolve, reject) => {
          client.makeUnaryRequest(...codec, request, metadata(options), options, settle(resolve, reject));
        }),
      server_streaming: (request = {}, options = {}) =>
        owned(client.makeServerStreamRequest(...codec, request, metadata(options), options)),
      bidi_streaming: (options = {}) =>
        owned(client.makeBidiStreamRequest(...codec, metadata(options), options)),
      client_streaming: (options = {}) => {
        let stream;
        const response = new Promise((resolve, reject) => {
          stream = client.makeClientStreamRequest(
            ...codec,
            metadata(options),
            options,
            settle(resolve, reject),
          );
        });
        return Object.assign(stream, { response });
      },
    }[method.methodKind];
  };

  const { path, requestSerialize, responseDeserialize } = healthService.Check;
  const health = (name = "") =>
    new Promise((resolve, reject) => {
      const sent = new Metadata({ waitForReady: true });
      client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        { service: name },
        sent,
        settle(resolve, reject),
      );
    }).then(({ status }) => status);

  return { health, ...Object.fromEntries(service.methods.map((method) => [method.localName, bind(method)])) };
}

/** Gathers a stream's frames as they come. `ended` gives its Refusal, or else its gRPC status. */
export function record(stream) {
  const frames = [];
  stream.on("data", (frame) => frames.push(frame));
  const ended = new Promise((resolve) =>
    stream.on("status", (status) => resolve(refusalFromStatus(status) ?? status)),
  );
  return { frames, ended, cancel: () => stream.cancel() };
}
