import { compareText } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { agentsToSave } from "../model/agents/agent-plan.js";
import { contentBytes, type Post } from "../model/post.js";
import { Quota } from "../model/quota.js";
import { taskEntries } from "../model/work/task-keeping.js";
import { WorkView } from "../model/work/work-view.js";
import type { Session } from "../session/session.js";
import { FILE_FORMAT, formatLine, type Line } from "./lines.js";

/** About the most memory that an export takes: a page of posts, and one line as text and as bytes. */
export function exportBytes(conf: BoardConf): number {
  return 2 * (conf.page_bytes_max + Math.max(conf.text_bytes_max, conf.plan_bytes_max));
}

/**
 * The lines of a session as it stands when the first is taken. Posts are read a page at a time, so one that
 * expires before its turn is left out.
 */
export async function* exportLines(conf: BoardConf, session: Session): AsyncGenerator<string> {
  const { head, eventCount } = session.board;
  const standing = standingLines(conf, session);
  let posts = 0;
  yield formatLine({ type: "session", format: FILE_FORMAT, head });
  for (let after = 0; after < head; ) {
    const page = await postsBetween(conf, session, after, head);
    for (const post of page) yield formatLine({ type: "post", post });
    posts += page.length;
    after = page.at(-1)?.ordinal ?? head;
  }
  const firstEvent = await session.events.firstSince(0, eventCount);
  for await (const event of session.events.between(firstEvent, eventCount))
    yield formatLine({ type: "event", event });
  for (const line of standing) yield formatLine(line);
  yield formatLine({ type: "end", posts });
}

/** An import saves every agent in the file. Those that are left out come back from their posts and registrations. */
function standingLines(conf: BoardConf, session: Session): Line[] {
  const { roster, agents, claims, tasks } = session.board;
  const [view, nowMs] = [new WorkView(session.board), Date.now()];
  return [
    ...roster.list().map((pane): Line => ({ type: "pane", pane })),
    ...agentsToSave(agents, conf)
      .sort((a, b) => compareText(a.paneId, b.paneId))
      .map((agent): Line => ({ type: "agent", agent: { ...agent, lastSeenMs: session.lastSeenMs(agent) } })),
    ...[...claims.values()]
      .filter((claim) => view.isLive(claim, nowMs))
      .sort((a, b) => compareText(a.key, b.key))
      .map((claim): Line => ({ type: "claim", claim })),
    ...taskEntries(tasks),
  ];
}

/** The read ends with the page, so a caller that stops reading keeps nothing open in the store. */
async function postsBetween(
  conf: BoardConf,
  session: Session,
  after: number,
  through: number,
): Promise<Post[]> {
  const quota = new Quota(conf.page_size_max, conf.page_bytes_max);
  const page: Post[] = [];
  for await (const run of session.posts.after(after)) {
    for (const post of run) {
      if (post.ordinal > through || !quota.take(contentBytes(post))) return page;
      page.push(post);
    }
  }
  return page;
}
