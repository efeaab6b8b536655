import { expect, test } from "vitest";
import { addressingOf, panesCalled } from "./names.js";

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

const label = ({ paneId }) => paneId;
const nobody = { toPaneId: "", toPersona: "", toPaneIds: [] };

test.for([
  ["Human", { toPersona: "human" }],
  [["@everyone"], { toPersona: "all" }],
  ["p10, p10,", { toPaneId: "p10", toPersona: "builder" }],
  ["builder", { toPersona: "builder" }],
  ["builder, tester,human", { toPaneIds: ["p10", "p20", "t2", "human"] }],
  [["x", "p20, all"], { toPaneIds: ["x", "p20", "all"] }],
  ["Smith, J.", { toPaneId: "js", toPersona: "Smith, J." }],
])("a post to %j is addressed as %j", ([to, fields]) => {
  const panes = [...PANES, { paneId: "js", persona: "Smith, J." }];

  expect(addressingOf(to, panes, { label }).address).toEqual({ ...nobody, ...fields });
});

test.for([
  ["p10, later", /^Nobody is called later\. The names are b9518d62-77, p10, p20, t2, human and all$/],
  ["builder-old", /^builder-old has left\. The names are/],
  ["b", /^b could be b9518d62-77, p10, p20$/],
  ["x", /^x is you/],
  [" , ", /^No name is given/],
])("a post to %j is refused", ([to, refusal]) => {
  expect(addressingOf(to, PANES, { label, senderId: "x" }).refusal).toMatch(refusal);
});

test("an unknown name can be kept for a later pane, with a warning", () => {
  expect(addressingOf("later", PANES, { label, keepsUnknown: true })).toMatchObject({
    address: { toPaneId: "later", toPersona: "later" },
    warnings: [expect.stringMatching(/Nobody is called later now.*p10/)],
  });
});
