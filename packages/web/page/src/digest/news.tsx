import type { News } from "@postroom/web/protocol/digest";
import type { VNode } from "preact";
import { Author } from "../feed/post.js";
import { stateWords } from "../tasks/words.js";
import { counted, duration, excerpt } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Name } from "../ui/name.js";
import { Time } from "../ui/time.js";
import { tagClass } from "../ui/tones.js";

/** A link to the task that an item is about, or else to its agent. */
export function Subject({ paneId, persona, task }: Pick<News, "paneId" | "persona" | "task">): VNode {
  if (!task) return <Author paneId={paneId} persona={persona} />;
  return (
    <Link to={{ view: "tasks", project: task.project, task: task.id }} class="author" title="Open the task">
      <Name>{task.id}</Name>
    </Link>
  );
}

export function NewsView({ news, project }: { news: News; project?: string }): VNode {
  const { atMs, paneId, persona, text, ordinal, status, task, answer, blocked } = news;
  return (
    <div class="news">
      <div class="post-head">
        <Subject {...news} />
        {status && <span class={tagClass(status)}>{stateWords(status)}</span>}
        {blocked && (
          <span class="fine">
            {duration(blocked.totalMs)}
            {blocked.times > 1 && `, ${counted(blocked.times, "time")}`}
          </span>
        )}
        {ordinal > 0 ? (
          <Link to={{ post: String(ordinal) }} class="permalink" title="Open the post">
            #{ordinal} <Time ms={atMs} />
          </Link>
        ) : (
          <span class="permalink">{atMs > 0 && <Time ms={atMs} />}</span>
        )}
      </div>
      {task?.title && <Words text={task.title} />}
      {text && <Words text={text} />}
      {task && (paneId || project) && (
        <p class="news-worker">
          {paneId && <Author paneId={paneId} persona={persona} />}
          {project && [" in ", <Name key="project">{project}</Name>]}
        </p>
      )}
      {answer && <NewsView news={answer} />}
    </div>
  );
}

function Words({ text }: { text: string }): VNode {
  return (
    <p class="as-typed" dir="auto">
      {visibleName(excerpt(text))}
    </p>
  );
}
