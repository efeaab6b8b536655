import type { VNode } from "preact";
import { counted, number, sentence } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import { Alert } from "../ui/notice.js";
import type { Feed } from "./feed.js";

/** Leads to the end of a list at which it grows. */
export function Newest(props: { icon: "up" | "down"; label: string; onClick(): void }): VNode {
  const { icon, label, onClick } = props;
  return (
    <button type="button" class="newest" onClick={onClick}>
      <Icon name={icon} />
      {label}
    </button>
  );
}

/** Offers the posts that are being held back. */
export function HeldBack({ feed, onClick }: { feed: Feed; onClick(): void }): VNode | null {
  const waiting = feed.waiting.value.length;
  if (waiting === 0 && !feed.leftNewest.value) return null;
  const count = feed.overtaken ? `${number(waiting)}+ new posts` : counted(waiting, "new post");
  return <Newest icon="up" label={waiting > 0 ? count : "Back to the newest"} onClick={onClick} />;
}

interface MoreProps {
  list: Pick<Feed, "loading" | "problem">;
  label: string;
  onClick(): void;
}

export function More({ list, label, onClick }: MoreProps): VNode {
  const problem = list.problem.value;
  return (
    <div class="older">
      <button type="button" class="button" onClick={onClick}>
        {list.loading.value ? "Reading the record…" : label}
      </button>
      {problem && <Alert>{sentence(problem.message)}</Alert>}
    </div>
  );
}
