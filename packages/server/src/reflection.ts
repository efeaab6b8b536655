import { type DescService, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { Server } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { withImports } from "@postroom/contracts/method";
import { ErrorInfoSchema } from "@postroom/contracts/refusal";
import { service as healthService } from "grpc-health-check";

/** Lets a stock client find the service, the health checks, and the type of a refusal's details. */
export function addReflection(server: Server, service: DescService): void {
  const fileDescriptorProtos = withImports([service.file, ErrorInfoSchema.file]).map((file) =>
    Buffer.from(toBinary(FileDescriptorProtoSchema, file.proto)),
  );
  new ReflectionService({
    postroom: { format: "Protocol Buffer 3 DescriptorProto", type: {}, fileDescriptorProtos },
    health: healthService.Check?.requestType,
  } as ConstructorParameters<typeof ReflectionService>[0]).addToServer(server);
}
