// The messages of the calls that the agents' hook makes, with their codecs. It loads no protobuf-es.
export { FieldReader } from "./coding/field-reader.js";
export { FieldWriter, type Init } from "./coding/field-writer.js";
export * from "./gen/plain-board.js";
