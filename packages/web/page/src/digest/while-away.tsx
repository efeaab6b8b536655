import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { duration } from "../text/format.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { useReading } from "../ui/reading.js";
import { Time } from "../ui/time.js";
import { type Absence, absenceFrom, isCut, NO_CARD, SUMMED_DAYS_MAX } from "./absence.js";
import { Subject } from "./news.js";

const RETRY_MS = 500;
const FEED = {
  get current(): HTMLElement | null {
    return document.querySelector(".feed .entries");
  },
};

/** A summary that comes while the feed is being read waits behind a button, since it would push the feed down. */
export function WhileAway({ board }: { board: Board }): VNode | null {
  const absence = absenceFrom(board);
  const latest = absence.value;
  const [shown, setShown] = useState(latest);
  const isReading = useReading(FEED);
  const waits = shown !== latest && !latest.due;
  useEffect(() => {
    if (!waits) return;
    const show = (): void => {
      if (!isReading()) setShown(latest);
    };
    show();
    const timer = setInterval(show, RETRY_MS);
    return () => clearInterval(timer);
  }, [latest, waits]);

  const close = (): void => {
    absence.value = { ...latest, ...NO_CARD };
    setShown(absence.value);
  };
  if (hasCard(shown)) return <Card absence={shown} onClose={close} />;
  if (!waits || !hasCard(latest)) return null;
  return (
    <button type="button" class="button away-button" onClick={() => setShown(latest)}>
      While you were away
    </button>
  );
}

function hasCard({ headlines, lack }: Absence): boolean {
  return headlines.length > 0 || lack === "failed";
}

function Card({ absence, onClose }: { absence: Absence; onClose(): void }): VNode {
  const { sinceMs, backMs, headlines, lack } = absence;
  return (
    <section class="away" aria-labelledby="away-title">
      <div class="away-head">
        <h3 id="away-title">While you were away</h3>
        <span class="fine">
          {isCut(absence) ? `Only the last ${SUMMED_DAYS_MAX} days` : duration(backMs - sinceMs)}, as of{" "}
          <Time ms={backMs} />
        </span>
        <IconButton icon="close" label="Close the summary" onClick={onClose} />
      </div>
      {lack === "failed" && <p>That time could not be summed up.</p>}
      <dl>
        {headlines.map(({ label, tone, words, items, more }) => (
          <div key={label + words}>
            <dt>
              <span class={`tag ${tone}`}>{label}</span>
            </dt>
            <dd>
              {words}
              {items.map((item, index) => [
                index === 0 ? ": " : ", ",
                <Subject key={index} {...item} />,
                item.project && [" in ", <Name key="project">{item.project}</Name>],
              ])}
              {more && ", …"}
            </dd>
          </div>
        ))}
      </dl>
      <p class="fine">
        <Link to={{ view: "digest", since: String(sinceMs) }}>See all that happened</Link>
        {lack === "record" && " · The record may lack some of it."}
      </p>
    </section>
  );
}
