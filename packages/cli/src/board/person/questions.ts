import type { BoardPost } from "@postroom/client";
import { Directory, labelOf } from "@postroom/client/agent/directory";
import { arrayOf } from "@postroom/client/agent/lists";
import { spanOf } from "@postroom/client/agent/times";
import { printable } from "@postroom/shared/text";
import type { Command } from "commander";
import { count, size } from "../../terminal/format.js";
import { print, printJson, warn } from "../../terminal/output.js";
import { paint } from "../../terminal/style.js";
import type { Place } from "../session.js";
import { quoted } from "../text-lines.js";
import { adviceOf, headlineOf, replyAdvice } from "./wording.js";

export async function showQuestions(group: Command, place: Place): Promise<void> {
  const { board, session, call } = place;
  const [directory, questions, needs] = await Promise.all([
    Directory.load(place),
    arrayOf(board.listQuestions({ session }, call)),
    arrayOf(board.listNeeds({ session }, call)),
  ]);
  const others = needs.filter(({ question }) => !question);
  const forPerson = new Set(needs.map(({ question }) => question?.ordinal));
  const nowMs = directory.nowMs;

  if (group.opts().json) {
    for (const question of questions)
      await printJson({ type: "question", ...question, needsPerson: forPerson.has(question.ordinal) });
    for (const need of others) await printJson({ type: "need", ...need });
  } else {
    const blocks = [
      ...questions.map((question) =>
        questionLines(group, directory, question, forPerson.has(question.ordinal)),
      ),
      ...(questions.length === 0
        ? [[`No question is open${others.length > 0 ? "" : ", and nothing needs you"}.`]]
        : []),
      ...others.map((need) => [
        paint("bold", printable(`${headlineOf(need)} (${spanOf(nowMs - need.sinceMs)})`)),
        ...(need.text ? quoted(need.text) : []),
        ...adviceOf(group, need).map((line) => paint("dim", `  ${line}`)),
      ]),
    ];
    await print(blocks.map((lines) => lines.join("\n")).join("\n\n"));
  }
  const forgotten = questions[0]?.forgotten;
  if (forgotten) warn(`${count(forgotten, "older question")} gave way to the board's questions_max.`);
}

function questionLines(
  group: Command,
  directory: Directory,
  question: BoardPost,
  needsPerson: boolean,
): string[] {
  const { ordinal, paneId, text, arrivedMs, cutBytes } = question;
  const asker = labelOf({ paneId, persona: directory.nameOf(question) });
  const age = `${spanOf(directory.nowMs - arrivedMs)}${needsPerson ? ", needs you" : ""}`;
  const notes = [cutBytes > 0 && `Its last ${size(cutBytes)} were cut off.`, replyAdvice(group, ordinal)];
  return [
    paint(
      "bold",
      printable(`#${ordinal} ${asker} asks ${directory.recipientsOf(question) || "anyone"} (${age})`),
    ),
    ...quoted(text),
    ...notes.flatMap((note) => (note ? paint("dim", `  ${note}`) : [])),
  ];
}
