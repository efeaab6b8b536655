import type { ServiceName } from "@postroom/web/protocol/common";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, problemOf } from "../state/api.js";
import { setToken, TOKEN, tokens } from "../state/tokens.js";
import { sentence } from "../text/format.js";
import { Alert } from "../ui/notice.js";

const HELD_IS_REFUSED = "It does not accept the token that this tab has, which may have been revoked.";

/** Keeps a token only once the service has taken it. One that is refused stays in the box, to be tried again. */
export function TokenForm(props: { service: ServiceName; heldIsRefused?: boolean }): VNode {
  const { service, heldIsRefused } = props;
  const [typed, setTyped] = useState("");
  const [checking, setChecking] = useState(false);
  const [said, setSaid] = useState(heldIsRefused && tokens.peek()[service] ? HELD_IS_REFUSED : "");
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const token = typed.trim();
    if (checking) return;
    if (!TOKEN.test(token)) return setSaid("A token is letters, digits and punctuation, with no spaces.");
    setChecking(true);
    setSaid("");
    try {
      await call(service === "board" ? "checkToken" : "roomCheckToken", {}, undefined, token);
      setToken(service, token);
      setTyped("");
    } catch (error) {
      const { kind, message } = problemOf(error);
      setSaid(
        kind === "token"
          ? "That token was not accepted."
          : `That token could not be checked. ${sentence(message)}`,
      );
    }
    setChecking(false);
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
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onPaste={(event) => said && event.currentTarget.select()}
        />
        <button type="submit" class="button primary" aria-disabled={checking}>
          Connect
        </button>
      </form>
      {said && <Alert>{said}</Alert>}
      <p class="fine">
        The operator makes one with <code>postroom token new</code>.
      </p>
    </>
  );
}
