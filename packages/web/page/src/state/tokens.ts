import type { ServiceName } from "@postroom/web/protocol/common";
import { computed } from "@preact/signals";
import { storedSignal } from "./stored.js";

/** What can go in a header. */
export const TOKEN = /^[!-~]{1,1000}$/;

const given = storedSignal("sessionStorage", "tokens", { board: "", "chat-store": "" });

/**
 * They last as long as the tab, and travel only in a header or a stream's first message. The services often share
 * their tokens, so one that was given none is shown the other's. It changes also when a token is given again.
 */
export const tokens = computed((): Record<ServiceName, string> => {
  const [board = "", chat = ""] = [given.value.board, given.value["chat-store"]].map((token) =>
    TOKEN.test(token) ? token : "",
  );
  return { board: board || chat, "chat-store": chat || board };
});

/** For a token that the service has accepted. */
export function setToken(service: ServiceName, token: string): void {
  given.value = { ...given.value, [service]: token };
}
