import { Refusal } from "@postroom/shared/refusal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readPayload } from "./payload.js";

const read = (json) => readPayload("post", Buffer.from(json));

test.each([
  [
    '{"ts":1767225600000000001,"text":"9007199254740993 \\" 1"}',
    { ts: 1767225600000000001n, text: '9007199254740993 " 1' },
  ],
  ['{"t":"MsgBoardPost","r":"","p":{"v":2,"ts":-9223372036854775808}}', { v: 2, ts: -(2n ** 63n) }],
  ['{"ts":1767225600.75}', { ts: 1767225600n }],
  ['{"ts":1.5e18}', { ts: 1500000000000000000n }],
  ['{"ts":"12"}', { ts: 12n }],
  ['\ufeff{"v":null,"ts":null,"text":null,"t":"other","new":[]}', { v: undefined, ts: 0n, text: "" }],
  ['{"text":"\\ud800"}', { text: "\ufffd" }],
  ['{"pane_id":3,"text":"x","v":"1"}', { paneId: "3", text: "x", v: 1 }],
  [
    '{"pane_id":12345678901234567890123,"text":1.50,"kind":true,"thread_id":-7,"v":" 2.0 "}',
    { paneId: "12345678901234567890123", text: "1.50", kind: "true", threadId: "-7", v: 2 },
  ],
  ['{"reply_to":7,"answers":true}', { replyTo: 7n, answers: true }],
  ['{"reply_to":"#7","answers":1}', { replyTo: 7n, answers: true }],
  ['{"reply_to":"_INBOX.a","answers":["yes"]}', { replyTo: undefined, answers: false }],
  ['{"reply_to":{"pane":1},"answers":"false"}', { replyTo: undefined, answers: false }],
  ['{"v":"","ts":""}', { v: undefined, ts: 0n }],
  ['{"ts":" 1767225600000000001.9"}', { ts: 1767225600000000001n }],
  ['{"ts":"2026-01-01T01:00:00.5+01:00"}', { ts: 1767225600500n }],
  ['{"ts":"2026-01-01 00:00:00"}', { ts: 1767225600000n }],
  ['{\r\n"text":"two\n\tlines"}\r\n\0', { text: "two\n\tlines" }],
  [JSON.stringify('{"text":"twice"}'), { text: "twice" }],
  [JSON.stringify({ t: "MsgBoardPost", p: '{"text":"twice"}' }), { text: "twice" }],
  ['{"t":1,"p":2,"text":"bare"}', { text: "bare" }],
  ['\ufeff{"text":"é"}', { text: "é" }],
])("%s is read", (json, fields) => {
  expect(read(json)).toMatchObject(fields);
});

test.each([
  ["", "payload"],
  ["[]", "payload"],
  ['{"text":{}}', "text"],
  ['{"v":"one"}', "v"],
  ['{"ts":"yesterday"}', "ts"],
  ['{"v":1.5}', "v"],
  ['{"ts":9223372036854775808}', "ts"],
  ['{"ts":1e999}', "ts"],
  ['{"t":"MsgBoardRegister","p":{}}', "t"],
  ['{"t":"MsgBoardPost"}', "p"],
])("%j is refused for its %s", (json, field) => {
  expect(() => read(json)).toThrow(`INVALID_FIELD: ${field} `);
});

test("UTF-16 is refused by name", () => {
  expect(() => read(Buffer.from('\ufeff{"text":"é"}', "utf16le"))).toThrow("payload is not UTF-8");
});

test("any bytes are either read as a post that fits the wire, or refused", () => {
  const field = fc.constantFrom("v", "ts", "text", "pane_id", "t", "p", "__proto__");
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.double(), fc.constant("MsgBoardPost"));
  const json = fc.dictionary(field, value).map((body) => Buffer.from(JSON.stringify(body)));
  const damaged = fc
    .tuple(json, fc.nat(), fc.nat(255))
    .map(([bytes, at, byte]) => bytes.with(at % bytes.length, byte));

  const property = fc.property(fc.oneof(fc.uint8Array(), json, damaged), (bytes) => {
    let post;
    try {
      post = readPayload("post", bytes);
    } catch (error) {
      return error instanceof Refusal;
    }
    return (
      BigInt.asIntN(64, post.ts) === post.ts && post.text.isWellFormed() && Number.isInteger(post.v ?? 1)
    );
  });
  expect(fc.check(property, { seed: 6, numRuns: 3000 })).toMatchObject({
    failed: false,
    counterexample: null,
  });
});
