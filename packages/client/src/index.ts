export { type Reason, Refusal } from "@postroom/shared/refusal";
export { BoardClient } from "./board/board-client.js";
export type * from "./board/types.js";
export { ChatClient } from "./chat/chat-client.js";
export { landmarkOf } from "./chat/landmarks.js";
export type { RoomImport } from "./chat/transfer.js";
export type * from "./chat/types.js";
export { CallError } from "./errors.js";
export type { CallOptions, ClientOptions, TlsOptions } from "./options.js";
