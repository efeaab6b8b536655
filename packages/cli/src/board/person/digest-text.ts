import type { Need } from "@postroom/client";
import type { Digest, Exchange, TaskNews } from "@postroom/client/agent/digest";
import { nameOf } from "@postroom/client/agent/directory";
import type { Blocks, Happening, Part } from "@postroom/client/agent/history";
import { spanOf } from "@postroom/client/agent/times";
import type { Command } from "commander";
import { count, moment } from "../../terminal/format.js";
import { print } from "../../terminal/output.js";
import { paint } from "../../terminal/style.js";
import { projectLabel } from "../project.js";
import { tallyOf } from "../tasks/wording.js";
import { commandLine, headlineOf, lineOf, taskLabel } from "./wording.js";

const STANDINGS: Readonly<Record<string, string>> = { review: "is in review", failed: "has failed" };

/** A digest as it is printed, in text and as JSON. */
interface Report extends Omit<Digest, "needs" | "tasks" | "missing"> {
  readonly needs: Part<Need>;
  readonly tasks: Part<TaskNews>;
  readonly missing: readonly string[];
}

export function reportOf(digest: Digest, limit: number): Report {
  const { needs, tasks, missing } = digest;
  return {
    ...digest,
    needs: { total: needs.length, items: needs.slice(0, limit) },
    tasks: { total: tasks.length, items: tasks.slice(-limit) },
    missing: missing.map(({ words, beforeMs }) => `${words}${beforeMs ? ` ${moment(beforeMs)}` : ""}.`),
  };
}

export function printDigest(group: Command, digest: Report): Promise<void> {
  const { session, sinceMs, nowMs, counts, needs, missing } = digest;
  const ago = (atMs: number): string => `${spanOf(nowMs - atMs)} ago`.padStart(8);
  const said = (item: Happening, more = ""): string =>
    lineOf(
      `${ago(item.atMs)}  ${item.ordinal > 0 ? `#${item.ordinal} ` : ""}${nameOf(item)}${more}`,
      item.text,
    );
  const exchange = ({ question, answer, open }: Exchange): string[] => [
    question ? said(question) : "(a question that has expired)",
    `${" ".repeat(8)}  └ ${answer ? lineOf(`#${answer.ordinal} ${nameOf(answer)}`, answer.text) : open ? "still open" : "closed with no answer"}`,
  ];
  const where = (item?: { project: string }): string =>
    item && digest.projectCount > 1 ? ` in ${projectLabel(item.project)}` : "";
  const task = (news: TaskNews): string => {
    const worker =
      news.paneId &&
      `, ${news.state === "active" || news.state === "review" ? "with" : "worked on by"} ${nameOf(news)}`;
    return lineOf(
      `${ago(news.atMs)}  ${taskLabel(news)}${where(news)} ${STANDINGS[news.state] ?? `is ${news.state}`}${worker}`,
      news.text,
    );
  };
  const claimed = `${counts.claimed} taken and ${counts.released} released`;

  return print(
    `${session} since ${moment(sinceMs)}: ${count(counts.posts, "post")}${counts.claimed + counts.released > 0 ? `; claims ${claimed}` : ""}`,
    ...(digest.taskCounts ? [`It has ${tallyOf(digest.taskCounts)}`] : []),
    ...(needs.total === 0 ? ["", "Nothing needs you now."] : []),
    ...section("Needs you now", needs, (need) =>
      lineOf(`${ago(need.sinceMs)}  ${headlineOf(need, where(need.task))}`, need.text),
    ),
    ...(needs.total > 0 ? [paint("dim", `  What to do: ${commandLine(group, "questions")}`)] : []),
    ...section("Posts for you", digest.forHuman, said),
    ...section("Died", digest.died, (death) => said(death, death.cameBack ? " (is back)" : "")),
    ...section("Blocked or at a prompt", digest.blocked, blocksLine),
    ...section("Tasks", digest.tasks, task),
    ...section("Done", digest.done, said),
    ...section("Other questions", digest.questions, exchange),
    ...section("Claims held now", digest.claims, (claim) =>
      lineOf(`${ago(claim.claimedMs)}  ${nameOf(claim)}${where(claim)}`, claim.name),
    ),
    ...(missing.length > 0 ? ["", ...missing.map((sentence) => paint("yellow", sentence))] : []),
  );
}

function section<Item>(
  title: string,
  { total, items }: Part<Item>,
  linesOf: (item: Item) => string | string[],
): string[] {
  if (total === 0) return [];
  const rest = total - items.length;
  return [
    "",
    paint("bold", `${title} (${total.toLocaleString("en-US")})`),
    ...items.flatMap((item) => linesOf(item)).map((line) => `  ${line}`),
    ...(rest > 0 ? [paint("dim", `  … ${rest.toLocaleString("en-US")} more; --limit shows them`)] : []),
  ];
}

function blocksLine(blocks: Blocks): string {
  const { times, totalMs, longest, ongoing } = blocks;
  const several = times > 1 ? `, ${times} times, the longest ${spanOf(longest.forMs)}` : "";
  return lineOf(
    `${`for ${spanOf(totalMs)}`.padStart(8)}  ${nameOf(blocks)}${ongoing ? " (still)" : ""}${several}`,
    longest.text,
  );
}
