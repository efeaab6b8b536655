import type { VNode } from "preact";

const TIME_OF_DAY = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
const CLOCK = new Intl.DateTimeFormat(undefined, TIME_OF_DAY);
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DAY_AND_YEAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The time of day, after as much of the date as differs from today's. An imported time may be past any date. */
export function moment(ms: number): string {
  const date = new Date(ms);
  if (Number.isNaN(date.getTime())) return String(ms);
  const now = new Date();
  const thisYear = date.getFullYear() === now.getFullYear();
  if (thisYear && date.getMonth() === now.getMonth() && date.getDate() === now.getDate()) {
    return CLOCK.format(date);
  }
  return `${(thisYear ? DAY : DAY_AND_YEAR).format(date)}, ${CLOCK.format(date)}`;
}

export function fullMoment(ms: number): string {
  return Number.isNaN(new Date(ms).getTime()) ? String(ms) : FULL.format(ms);
}

/** Its title is made when it is pointed at, since few ever are. */
export function Time({ ms }: { ms: number }): VNode {
  const entitle = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    currentTarget.title = fullMoment(ms);
  };
  return <time onPointerEnter={entitle}>{moment(ms)}</time>;
}
