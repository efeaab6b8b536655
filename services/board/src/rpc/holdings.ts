import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { compareText } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import type { Board } from "../model/board.js";
import { Quota } from "../model/quota.js";
import { nameOf } from "../model/work/claims.js";
import { isInProject, normalPath } from "../model/work/paths.js";
import { WorkView } from "../model/work/work-view.js";
import { claimBytes, taskBytes, wireClaim, wireObstacle, wireTask } from "./work-wire.js";

/** Each of the three lists may take this share of a page. The rest is for the report's posts. */
const PAGE_SHARE = 1 / 6;
/** A report's edits past this many are not looked at. */
const EDITS_MAX = 4096;

/** What a pane holds, and what others hold of the files that it is about to change. */
export function holdingsOf(
  conf: BoardConf,
  board: Board,
  paneId: string,
  edits: readonly wire.ProjectFile[],
): Pick<Init<typeof wire.ReportResponseSchema>, "claims" | "tasks" | "obstacles"> {
  const [view, nowMs] = [new WorkView(board), Date.now()];
  const page = <Item, Shown>(
    items: Item[],
    show: (item: Item) => Shown,
    bytesOf: (shown: Shown) => number,
  ): Shown[] =>
    new Quota(conf.page_size_default, conf.page_bytes_max * PAGE_SHARE).takeFrom(
      items.slice(0, conf.page_size_default).map(show),
      0,
      bytesOf,
    );
  const claims = [...board.claims.of(paneId)]
    .filter((claim) => view.isLive(claim, nowMs))
    .sort((a, b) => compareText(nameOf(a), nameOf(b)));
  const overlaps = edits.slice(0, EDITS_MAX).flatMap(({ project, path }) => {
    const file = normalPath(project, path.slice(0, conf.field_bytes_max + project.length));
    return (path !== "" && isInProject(file) && view.obstacleToEdit(project, file, paneId, nowMs)) || [];
  });
  return {
    claims: page(claims, (claim) => wireClaim(view, claim), claimBytes),
    tasks: page(view.tasksOf(paneId), (task) => wireTask(view, task, { brief: true }), taskBytes),
    obstacles: page(overlaps, (overlap) => wireObstacle(view, overlap), claimBytes),
  };
}
