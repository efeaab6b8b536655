import type { Format } from "@postroom/store/format";

/** Raise the version with any change to what a back end writes. */
export const CHAT_FORMAT: Format = { name: "postroom-chat", version: 3 };
