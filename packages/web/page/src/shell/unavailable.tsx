import type { Problem, ServiceName } from "@postroom/web/protocol/common";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { setToken, tokens } from "../state/api.js";
import { sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";

const WORDS = {
  board: { it: "The board", other: "See the rooms", otherView: "rooms" },
  "chat-store": { it: "The chat store", other: "See the board", otherView: "" },
};

/** Stands in for a screen that has nothing to show because of a problem with its service. */
export function Unavailable({ service, problem }: { service: ServiceName; problem: Problem }): VNode {
  const { it, other, otherView } = WORDS[service];
  const why = <p>{sentence(visible(problem.message))}</p>;
  switch (problem.kind) {
    case "token":
      return (
        <Empty icon="lock" title={`${it} asks for a token`}>
          <p>
            This page can do what your token allows, and no more. It forgets the token when you close the tab.
          </p>
          <TokenForm service={service} refused={tokens.value[service] !== ""} />
        </Empty>
      );
    case "forbidden":
      return (
        <Empty icon="lock" title="You may not see this">
          {why}
          <TokenForm service={service} refused={false} />
        </Empty>
      );
    case "away":
    case "absent":
      return (
        <Empty
          icon="tray"
          title={problem.kind === "away" ? `${it} is away` : `${it} is not part of this page`}
        >
          {why}
          {problem.kind === "away" && <p>This page keeps trying, and will fill in when it is back.</p>}
          <Link to={{ view: otherView }} class="button">
            {other}
          </Link>
        </Empty>
      );
    default:
      return (
        <Empty icon="alert" title="This link leads nowhere">
          {why}
        </Empty>
      );
  }
}

function TokenForm({ service, refused }: { service: ServiceName; refused: boolean }): VNode {
  const [typed, setTyped] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    setToken(service, typed.trim());
  };
  return (
    <>
      <form class="token-form" onSubmit={submit}>
        <input
          type="password"
          aria-label="Token"
          placeholder="Paste a token"
          autocomplete="off"
          required
          pattern="\s*[!-~]{1,1000}\s*"
          title="A token is letters, digits and punctuation, with no spaces"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button type="submit" class="button primary">
          Connect
        </button>
      </form>
      {refused && (
        <p class="problem" role="alert">
          That token was not accepted.
        </p>
      )}
      <p class="fine">
        The operator makes one with <code>postroom token new</code>.
      </p>
    </>
  );
}
