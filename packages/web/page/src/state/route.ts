import { batch, signal } from "@preact/signals";
import { randomKey } from "./random-key.js";

const PARTS = [
  "session",
  "view",
  "agent",
  "kind",
  "q",
  "thread",
  "post",
  "project",
  "task",
  "since",
  "prefix",
  "sort",
  "skip",
  "room",
  "log",
  "parent",
  "before",
  "after",
  "seq",
  "members",
] as const;

/** All that decides what is shown. It is the link's query, where any name fits. An empty part is left out. */
export type Route = Readonly<Record<(typeof PARTS)[number], string>>;

export const route = signal(routeOfLocation());
/** Names the present step in the browser's history. It is the same after Back, Forward and a reload. */
export const visit = signal("");
arrive();
addEventListener("popstate", arrive);

function arrive(): void {
  if (!history.state?.visit) history.replaceState({ ...history.state, visit: `v${randomKey()}` }, "");
  batch(() => {
    route.value = routeOfLocation();
    visit.value = history.state.visit;
  });
}

function routeOfLocation(): Route {
  const query = new URLSearchParams(location.search);
  const parts = Object.fromEntries(PARTS.map((part) => [part, query.get(part) ?? ""])) as Route;
  return { ...parts, session: parts.session || "default" };
}

/** The link to a place in the present session, unless it names another. */
export function hrefOf(place: Partial<Route>): string {
  const parts = { session: route.peek().session, ...place };
  return `?${new URLSearchParams(PARTS.flatMap((part) => (parts[part] ? [[part, parts[part]]] : [])))}`;
}

/** Going to where one is does nothing, unless it is `anew`. */
export function go(place: Partial<Route>, how: "push" | "replace" | "anew" = "push"): void {
  const href = hrefOf(place);
  if (href === hrefOf(route.peek()) && how !== "anew") return;
  if (how === "replace") history.replaceState({ fromPage: history.state?.fromPage }, "", href);
  else history.pushState({ fromPage: true }, "", href);
  arrive();
}

/** Goes back within the page, or else to the feed. */
export function goBack(): void {
  if (history.state?.fromPage) history.back();
  else go({});
}
