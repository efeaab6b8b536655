import { signal } from "@preact/signals";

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
  "state",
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
addEventListener("popstate", () => {
  route.value = routeOfLocation();
});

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

export function go(place: Partial<Route>, how: "push" | "replace" = "push"): void {
  const href = hrefOf(place);
  if (href === hrefOf(route.peek())) return;
  if (how === "push") history.pushState({ fromPage: true }, "", href);
  else history.replaceState(history.state, "", href);
  route.value = routeOfLocation();
}

/** Goes back within the page, or else to the feed. */
export function goBack(): void {
  if (history.state?.fromPage) history.back();
  else go({});
}
