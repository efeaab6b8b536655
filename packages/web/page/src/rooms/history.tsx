import type { MessagePage } from "@postroom/web/protocol/rooms";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Newest } from "../feed/list-ends.js";
import { go, route } from "../state/route.js";
import { usePolled } from "../state/use-polled.js";
import { counted, sentence } from "../text/format.js";
import { Banner, Empty } from "../ui/notice.js";
import { useReading } from "../ui/reading.js";
import { useEvents } from "../ui/use-events.js";
import { HistoryBar } from "./history-bar.js";
import { partsOf, within } from "./links.js";
import { Messages, noteOf } from "./messages.js";
import { Reader } from "./reader.js";
import { Viewport } from "./viewport.js";

/** The link is rewritten once scrolling has paused for this long. */
const SCROLL_PAUSE_MS = 150;

export function History({ room, connected }: { room: string; connected: boolean }): VNode {
  const here = route.value;
  const body = useRef<HTMLDivElement>(null);
  const viewport = (): Viewport | undefined => (body.current ? new Viewport(body.current) : undefined);
  const entries = useRef<HTMLDivElement>(null);
  const isReading = useReading(entries);
  const held = useRef<Reader | undefined>(undefined);
  if (!held.current?.isCurrent) held.current = new Reader(room, here);
  const reader = held.current;
  const { value, problem } = usePolled(reader.key, (signal) => reader.read(isReading, signal));

  // This is measured while rendering, when the screen still has the read before.
  const before = useMemo(() => viewport()?.sightings() ?? [], [value]);
  useLayoutEffect(() => {
    const inSight = viewport();
    if (value && inSight) reader.settle(value, inSight, before);
  }, [value]);

  const save = (): void => {
    const inSight = viewport();
    if (inSight) held.current?.save(inSight);
  };
  const pause = useRef(0);
  useEvents(["scroll"], () => {
    clearTimeout(pause.current);
    pause.current = setTimeout(save, SCROLL_PAUSE_MS);
  });
  // Either may be about to follow a link.
  useEvents(["pointerdown", "keydown"], save);

  const note = value && noteOf({ page: value, target: reader.target });
  const waiting = value && waitingOf(value, reader.seenSeq);
  return (
    <>
      <HistoryBar page={value} target={reader.target} />
      <div class="newest-anchor">
        {value && waiting && (
          <Newest icon="up" label={waiting} onClick={() => go(within(partsOf(value.place)))} />
        )}
      </div>
      <div class="pane-body" tabIndex={0} ref={body}>
        {value && <Messages page={value} target={reader.target} list={entries} />}
        {!value && problem && (
          <Empty icon="alert" title="These messages cannot be shown">
            <p>{sentence(problem.message)}</p>
          </Empty>
        )}
        <div class="slack" />
      </div>
      <div class="history-foot" aria-live="polite">
        {note && <p class="link-note">{note}</p>}
        {value && problem && connected && (
          <Banner title="These messages may be out of date.">{sentence(problem.message)}</Banner>
        )}
      </div>
    </>
  );
}

/** What has come above the reader. The timeline can count only the messages that it holds. */
function waitingOf({ room, place, messages, hasNewer }: MessagePage, seenSeq: number): string | undefined {
  if (!seenSeq || place.parentSeq || place.seq === undefined) return undefined;
  const count = place.log ? room.headSeq - seenSeq : messages.filter(({ seq }) => seq > seenSeq).length;
  if (count <= 0) return undefined;
  return hasNewer && !place.log ? `Over ${counted(count, "new message")}` : counted(count, "new message");
}
