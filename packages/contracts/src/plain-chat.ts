// The messages of chat-store as `decode` gives them.
export type * from "./gen/plain.js";
