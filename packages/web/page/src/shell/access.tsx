import type { Access } from "@postroom/web/protocol/sessions";
import type { ComponentChildren, VNode } from "preact";
import { call } from "../state/api.js";
import { type Polled, usePolled } from "../state/use-polled.js";
import { sentence } from "../text/format.js";
import { CodeBlock } from "../ui/code-block.js";
import { credentialsCommand } from "./commands.js";

const ACCESS_POLL_MS = 10_000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])(:|$)/;

export function useAccess(name: "access" | "roomAccess", key = ""): Polled<Access> {
  return usePolled(key, (signal) => call(name, {}, signal), ACCESS_POLL_MS);
}

interface Props {
  /** Such as "The board". */
  service: string;
  of: Polled<Access>;
  open: boolean;
  children?: ComponentChildren;
}

/** What to do before running a service's commands. */
export function Before({ service, of: { value: access, problem }, open, children }: Props): VNode | null {
  if (!access) {
    return problem ? <p class="problem">The commands cannot be shown. {sentence(problem.message)}</p> : null;
  }
  const credentials = credentialsCommand(access);
  const { token, clientCertificate } = access;
  const wants = [clientCertificate && "a client certificate", token && "a token that may write"];
  const far = !LOOPBACK.test(location.hostname) && (LOOPBACK.test(access.address) || access.caFile !== "");
  return (
    <>
      {far && <p class="before">Run these on the machine that serves this page.</p>}
      {credentials && (
        <details class="before" open={open}>
          <summary>
            {service} asks for {wants.filter(Boolean).join(" and ")}. Run this first, in bash or zsh.{" "}
            {children}
          </summary>
          <CodeBlock code={credentials} />
        </details>
      )}
    </>
  );
}
