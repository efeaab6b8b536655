import type { Cause, Problem, ServiceName } from "@postroom/web/protocol/common";
import type { VNode } from "preact";
import { sentence } from "../text/format.js";
import { Link } from "../ui/link.js";
import { Banner, Empty } from "../ui/notice.js";
import { TokenForm } from "./token-form.js";

const WORDS = {
  board: { it: "The board", other: "See the rooms", otherView: "rooms" },
  "chat-store": { it: "The chat store", other: "See the board", otherView: "" },
};

/** For the causes that lie before any service. */
const ON_THE_WAY: Readonly<Partial<Record<Cause, string>>> = {
  offline: "You are offline",
  server: "The page's server is away",
  between: "Something else answered",
  link: "The connection failed",
  page: "The page cannot be served now",
};
const AT_THE_SERVICE: Readonly<Partial<Record<Cause, string>>> = {
  store: "'s store is failing",
  limit: " is at a limit",
  changed: "'s record has changed",
};

/** Stands in for a screen that has nothing to show because of a problem with its service. */
export function Unavailable({ service, problem }: { service: ServiceName; problem: Problem }): VNode {
  const { it, other, otherView } = WORDS[service];
  const why = <p>{sentence(problem.message)}</p>;
  const toOther = (
    <Link to={{ view: otherView }} class="button">
      {other}
    </Link>
  );
  switch (problem.kind) {
    case "token":
      return (
        <Empty icon="lock" title={`${it} asks for a token`}>
          <p>
            This page can do what your token allows, and no more. It forgets the token when you close the tab.
          </p>
          <TokenForm service={service} heldIsRefused />
        </Empty>
      );
    case "forbidden":
      return (
        <Empty icon="lock" title="You may not see this">
          {why}
          <TokenForm service={service} />
        </Empty>
      );
    case "absent":
      return (
        <Empty icon="tray" title={`${it} is not part of this page`}>
          {why}
          {toOther}
        </Empty>
      );
    case "away": {
      const { cause } = problem;
      const onTheWay = cause && ON_THE_WAY[cause];
      return (
        <Empty icon="tray" title={onTheWay ?? `${it}${(cause && AT_THE_SERVICE[cause]) ?? " is away"}`}>
          {why}
          <p>This page keeps trying, and will fill in when it can.</p>
          {cause === "between" && <Reload class="button" />}
          {!onTheWay && toOther}
        </Empty>
      );
    }
    default:
      return (
        <Empty icon="alert" title="This link leads nowhere">
          {why}
        </Empty>
      );
  }
}

/** Goes under a screen that still shows what it had before an `away`. */
export function Reconnecting({ service, problem }: { service: ServiceName; problem: Problem }): VNode {
  const { cause, message } = problem;
  const atFault = cause ? AT_THE_SERVICE[cause] : " is away";
  return (
    <Banner title="Reconnecting.">
      What you see may be out of date. {atFault && `${WORDS[service].it}${atFault}. `}
      {sentence(message)} {cause === "between" && <Reload class="text-button" />}
    </Banner>
  );
}

/** Only a whole page can be led through a sign-in. */
function Reload(props: { class: string }): VNode {
  return (
    <button type="button" class={props.class} onClick={() => location.reload()}>
      Reload the page
    </button>
  );
}
