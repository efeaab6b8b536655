import { boardViolations } from "./board/checker.js";
import { chatViolations } from "./chat/checker.js";
import { erasureViolations } from "./erasure/checker.js";

/** The promises that a run's history breaks, each as {rule, place, problem}. */
export function violations(history) {
  return [
    ...chatViolations(history.chat),
    ...erasureViolations(history.erasure),
    ...boardViolations(history.board),
    ...brokerViolations(history),
  ];
}

/** `copies` describes each broker's copy of each stream at the end, and `criticalErrors` are log lines. */
export function brokerViolations({ copies, criticalErrors }) {
  const drifted = Object.entries(copies)
    .filter(([, held]) => new Set(held).size > 1)
    .map(([place, held]) => ({ rule: "copies", place, problem: `the brokers hold ${held.join("; ")}` }));
  const logged = criticalErrors.map((problem) => ({ rule: "write error", place: "a broker's log", problem }));
  return [...drifted, ...logged];
}
