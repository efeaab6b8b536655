// A buf plugin. For each message that one service uses, it writes an interface with plain numbers, and the two
// functions that read and write it. They do what protobuf-es does by reflection, several times as quickly.

import { createEcmaScriptPlugin, runNodeJs } from "@bufbuild/protoplugin";

const [VARINT, LENGTH_DELIMITED] = [0, 2];
/** By protobuf's number for the type. `method` is that of FieldReader and FieldWriter. */
const SCALARS = {
  3: { method: "int64", type: "number", zero: "0", wireType: VARINT },
  4: { method: "uint64", type: "number", zero: "0", wireType: VARINT },
  5: { method: "int64", type: "number", zero: "0", wireType: VARINT },
  8: { method: "bool", type: "boolean", zero: "false", wireType: VARINT },
  9: { method: "string", type: "string", zero: '""', wireType: LENGTH_DELIMITED },
  12: { method: "bytes", type: "Buffer", zero: "NO_BYTES", wireType: LENGTH_DELIMITED },
  13: { method: "uint32", type: "number", zero: "0", wireType: VARINT },
};

const tagOf = (field, wireType = LENGTH_DELIMITED) => field.number * 8 + wireType;

/**
 * The code for one field or oneof: its declaration, its default if it has one, the statement that reads each of its
 * tags, and the one that writes it. In that code `m` is the message, `r` a FieldReader and `w` a FieldWriter.
 */
function codeOf(member) {
  if (member.kind === "oneof") return oneofCode(member);
  if (member.fieldKind === "map") return mapCode(member);
  if (member.message) return member.fieldKind === "list" ? messagesCode(member) : messageCode(member);
  const scalar = SCALARS[member.scalar];
  if (!scalar) throw new Error(`${member} is of a type that has no plain form yet`);
  return member.fieldKind === "list" ? scalarsCode(member, scalar) : scalarCode(member, scalar);
}

function scalarCode(field, { method, type, zero, wireType }) {
  const [name, tag, optional] = [field.localName, tagOf(field, wireType), field.proto.proto3Optional];
  const isSet = optional ? " !== undefined" : method === "bytes" ? "?.length" : "";
  return {
    declare: `${name}${optional ? "?" : ""}: ${type}`,
    zero: optional ? undefined : zero,
    read: [[tag, `m.${name} = r.${method}();`]],
    write: `if (m.${name}${isSet}) w.${method}(${tag}, m.${name});`,
  };
}

function scalarsCode(field, { method, type, wireType }) {
  const [name, tag] = [field.localName, tagOf(field)];
  const readOne = `m.${name}.push(r.${method}());`;
  const code = { declare: `${name}: ${type}[]`, zero: "[]", read: [[tagOf(field, wireType), readOne]] };
  if (wireType === LENGTH_DELIMITED)
    return { ...code, write: `if (m.${name}) for (const item of m.${name}) w.${method}(${tag}, item);` };
  // Protobuf lets a sender pack repeated numbers or send them one by one.
  code.read.push([tag, `for (const last = r.end(); r.before(last); ) ${readOne}`]);
  return { ...code, write: `if (m.${name}?.length) w.packed(${tag}, m.${name});` };
}

function messageCode(field) {
  const [name, type, tag] = [field.localName, field.message.name, tagOf(field)];
  return {
    declare: `${name}?: ${type}`,
    read: [[tag, `m.${name} = read${type}(r, r.end(), m.${name});`]],
    write: `if (m.${name}) w.message(${tag}, m.${name}, write${type});`,
  };
}

function messagesCode(field) {
  const [name, type, tag] = [field.localName, field.message.name, tagOf(field)];
  return {
    declare: `${name}: ${type}[]`,
    zero: "[]",
    read: [[tag, `m.${name}.push(read${type}(r, r.end()));`]],
    write: `if (m.${name}?.length) w.messages(${tag}, m.${name}, write${type});`,
  };
}

function mapCode(field) {
  if ([field.mapKey, field.scalar].some((scalar) => SCALARS[scalar]?.type !== "string"))
    throw new Error(`${field} is a map of more than strings, which has no plain form yet`);
  const [name, tag] = [field.localName, tagOf(field)];
  return {
    declare: `${name}: Record<string, string>`,
    zero: "{}",
    read: [[tag, `r.entry(m.${name});`]],
    write: `if (m.${name}) w.entries(${tag}, m.${name});`,
  };
}

function oneofCode({ localName: name, fields }) {
  const cases = fields.map((field) => [`"${field.localName}"`, field.message.name, tagOf(field)]);
  const writeCase = ([key, type, tag]) =>
    `if (m.${name}?.case === ${key}) w.message(${tag}, m.${name}.value, write${type});`;
  return {
    declare: `${name}?: ${cases.map(([key, type]) => `{ case: ${key}; value: ${type} }`).join(" | ")}`,
    read: cases.map(([key, type, tag]) => [
      tag,
      `m.${name} = { case: ${key}, value: read${type}(r, r.end()) };`,
    ]),
    write: cases.map(writeCase).join("\n  else "),
  };
}

function messageSource({ name, members }) {
  const codes = members.map((member) => ({ key: member.localName, ...codeOf(member) }));
  const zeros = codes.filter(({ zero }) => zero).map(({ key, zero }) => `${key}: ${zero}`);
  const unused = codes.length === 0 ? "_" : "";
  return [
    `export interface ${name} {`,
    ...codes.map(({ declare }) => `  ${declare};`),
    "}",
    `function read${name}(r: FieldReader, end: number, m: ${name} = { ${zeros.join(", ")} }): ${name} {`,
    "  while (r.before(end)) {",
    "    const tag = r.uint32();",
    "    switch (tag) {",
    ...codes.flatMap(({ read }) => read).map(([tag, statement]) => `      case ${tag}: ${statement} break;`),
    "      default: r.skip(tag);",
    "    }",
    "  }",
    "  return m;",
    "}",
    `function write${name}(${unused}w: FieldWriter, ${unused}m: Init<${name}>): void {`,
    ...codes.map(({ write }) => `  ${write}`),
    "}",
    "",
  ];
}

function serviceSource(methods) {
  const used = new Set(methods.flatMap(({ input, output }) => [input, output]));
  for (const { fields } of used) for (const { message } of fields) if (message) used.add(message);
  const messages = [...used];
  const sources = messages.flatMap(messageSource);
  const usesBytes = sources.some((line) => line.includes("NO_BYTES"));
  return [
    `import { ${usesBytes ? "NO_BYTES, " : ""}type FieldReader } from "../coding/field-reader.js";`,
    'import type { Init, FieldWriter } from "../coding/field-writer.js";',
    "",
    ...sources,
    "export interface PlainMessages {",
    ...messages.map(({ typeName, name }) => `  "${typeName}": ${name};`),
    "}",
    "export const PLAIN_CODECS = {",
    ...messages.map(({ typeName, name }) => `  "${typeName}": { read: read${name}, write: write${name} },`),
    "};",
  ];
}

runNodeJs(
  createEcmaScriptPlugin({
    name: "protoc-gen-plain",
    version: "v1",
    parseOptions: (options) => Object.fromEntries(options.map(({ key, value }) => [key, value])),
    generateTs(schema) {
      const { service: name, methods: only, file = "plain.ts" } = schema.options;
      const service = schema.files
        .flatMap(({ services }) => services)
        .find(({ typeName }) => typeName === name);
      const methods = service?.methods.filter((method) => only?.split("+").includes(method.name) ?? true);
      if (methods) schema.generateFile(file).print(serviceSource(methods).join("\n"));
    },
  }),
);
