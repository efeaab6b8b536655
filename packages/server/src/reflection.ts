import { type DescService, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Server } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { Health } from "@postroom/contracts/health";
import { withImports } from "@postroom/contracts/method";
import { ErrorInfoSchema } from "@postroom/contracts/refusal";

/** Lets a stock client find the service, the health checks, and the type of a refusal's details. */
export function addReflection(server: Server, service: DescService): void {
  // The health library has a descriptor of its own, but Go clients reject how it names map entries.
  const fileDescriptorProtos = withImports([service.file, Health.file, ErrorInfoSchema.file]).map((file) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, file.proto)),
  );
  new ReflectionService({
    postroom: { format: "Protocol Buffer 3 DescriptorProto", type: {}, fileDescriptorProtos },
  }).addToServer(server);
}
