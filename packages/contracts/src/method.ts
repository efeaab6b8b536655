import type { DescFile, DescMethod } from "@bufbuild/protobuf";
import type { MethodDefinition } from "@grpc/grpc-js";

const unchanged = (bytes: Buffer): Buffer => bytes;

/**
 * Describes an RPC to grpc-js. Messages cross it as bytes, so that the caller decides how a bad one is
 * reported and can send one that is already encoded.
 */
export function methodDefinition(method: DescMethod): MethodDefinition<Buffer, Buffer> {
  const kind = method.methodKind;
  return {
    path: `/${method.parent.typeName}/${method.name}`,
    requestStream: kind === "client_streaming" || kind === "bidi_streaming",
    responseStream: kind === "server_streaming" || kind === "bidi_streaming",
    requestSerialize: unchanged,
    requestDeserialize: unchanged,
    responseSerialize: unchanged,
    responseDeserialize: unchanged,
  };
}

/** The given files and all that they import. */
export function withImports(files: readonly DescFile[]): DescFile[] {
  return [...new Set(files.flatMap((file) => [...withImports(file.dependencies), file]))];
}
