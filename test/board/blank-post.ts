/** A post's fields, with nothing in them but a sender. */
export const BLANK_POST = {
  v: 1,
  paneId: "w1",
  persona: "",
  kind: "",
  text: "",
  threadId: "",
  ts: 0n,
  toPaneId: "",
  toPersona: "",
  toPaneIds: [],
  answers: false,
  subagent: false,
  person: false,
};
