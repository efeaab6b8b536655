// The model's keys are in camel case and the stored ones in snake case. These change the keys of one object.

type Snake<Key> = Key extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : Key;
type Camel<Key> = Key extends `${infer Word}_${infer Rest}` ? `${Word}${Capitalize<Camel<Rest>>}` : Key;

export function inSnakeCase<T extends object>(fields: T): { [Key in keyof T as Snake<Key>]: T[Key] } {
  return renamed(fields, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
}

export function inCamelCase<T extends object>(fields: T): { [Key in keyof T as Camel<Key>]: T[Key] } {
  return renamed(fields, (key) => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()));
}

function renamed<Result>(fields: object, rename: (key: string) => string): Result {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [rename(key), value])) as Result;
}
