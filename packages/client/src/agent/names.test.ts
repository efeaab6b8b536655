import { expect, test } from "vitest";
import { panesCalled } from "./names.js";

const PANES = [
  { paneId: "b9518d62-77", persona: "Résumé" },
  { paneId: "p10", persona: "builder" },
  { paneId: "p20", persona: "builder" },
  { paneId: "builder-old", persona: "tester", state: "left" },
  { paneId: "t2", persona: "tester" },
  { paneId: "x", persona: "t2" },
];

test.for([
  ["t2", ["t2"]],
  ["@RE\u0301SUME\u0301", ["b9518d62-77"]],
  ["b951", ["b9518d62-77"]],
  ["builder", ["p10", "p20"]],
  ["test", ["t2"]],
  ["builder-o", ["builder-old"]],
  ["p1", []],
  ["@", []],
])("%s means %j", ([name, paneIds]) => {
  expect(panesCalled(PANES, name).map(({ paneId }) => paneId)).toEqual(paneIds);
});
