import type { Body } from "@postroom/web/protocol/rooms";
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { call, NEVER_MS } from "../state/api.js";
import { usePolled } from "../state/use-polled.js";
import { bytes, sentence } from "../text/format.js";
import { visible } from "../text/visible.js";
import { readable } from "./readable.js";

/** What a folded body shows: some lines of about this length, or 32 bytes in hexadecimal. */
const LINE_CHARS = 160;
const HEX_CHARS = 95;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const JSON_STRING = /("[^"\\]*(?:\\.[^"\\]*)*"?)/;
const CLASSES = { text: "as-typed", json: "as-typed json", binary: "hex" } as const;

interface Props {
  body: Body;
  foldedLines?: number;
  /** The entry of the log that holds the rest of a body that is cut. */
  source?: { room: string; seq: number };
}

export function BodyView({ body, foldedLines = 12, source }: Props): VNode {
  const [unfolded, setUnfolded] = useState(false);
  const [asSent, setAsSent] = useState(false);
  const wanted = unfolded && body.cut ? source : undefined;
  const load = async (signal: AbortSignal) => wanted && call("roomBody", wanted, signal);
  // What was read is dropped as soon as the source changes, as it does when an edit is made or erased.
  const { value: whole, problem } = usePolled(`${wanted?.seq}`, load, NEVER_MS);
  const { text, form, cut, size } = whole ?? body;
  const { content, folds, tidied } = useMemo(() => {
    const tidy = readable(whole ?? body);
    const all = asSent ? text : tidy;
    const start = all
      .slice(0, form === "binary" ? HEX_CHARS : foldedLines * LINE_CHARS)
      .split("\n", foldedLines)
      .join("\n");
    const shown = visible(unfolded ? all : start.replace(/\p{Cs}$/u, ""));
    return {
      content: form === "json" ? isolated(shown) : shown,
      folds: body.cut || start.length < all.trimEnd().length,
      tidied: tidy !== text,
    };
  }, [text, form, unfolded, asSent]);
  if (size === 0) return <p class="absent">An empty body.</p>;
  return (
    <>
      <p class={`room-body ${CLASSES[form]}`} data-unfolded={unfolded} tabIndex={unfolded ? 0 : undefined}>
        {content}
        {(cut || (folds && !unfolded)) && " …"}
      </p>
      {(folds || unfolded || tidied) && (
        <p class="body-tools">
          {(folds || unfolded) && (
            <button
              type="button"
              class="text-button"
              aria-expanded={unfolded}
              onClick={() => setUnfolded(!unfolded)}
            >
              {unfolded ? "Show less" : `Show all ${bytes(size)}`}
            </button>
          )}
          {tidied && (
            <button type="button" class="text-button" onClick={() => setAsSent(!asSent)}>
              {form === "json"
                ? asSent
                  ? "Show indented"
                  : "Show as sent"
                : `${asSent ? "Hide" : "Show"} terminal codes`}
            </button>
          )}
          {problem && <span class="problem">The rest could not be read. {sentence(problem.message)}</span>}
        </p>
      )}
    </>
  );
}

/** Keeps a right-to-left key and its value from changing places. */
function isolated(json: string): ComponentChildren {
  if (!RIGHT_TO_LEFT.test(json)) return json;
  return json
    .split(JSON_STRING)
    .map((part, at) => (RIGHT_TO_LEFT.test(part) ? <bdi key={at}>{part}</bdi> : part));
}
