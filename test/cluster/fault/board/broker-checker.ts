/** `copies` describes each broker's copy of each stream at the end, and `criticalErrors` are log lines. */
export function brokerViolations({ copies, criticalErrors }) {
  const drifted = Object.entries(copies)
    .filter(([, held]) => new Set(held).size > 1)
    .map(([place, held]) => ({ rule: "copies", place, problem: `the brokers hold ${held.join("; ")}` }));
  const logged = criticalErrors.map((problem) => ({ rule: "write error", place: "a broker's log", problem }));
  return [...drifted, ...logged];
}
