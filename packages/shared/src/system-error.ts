import { getSystemErrorMap } from "node:util";
import { messageOf } from "./text.js";

/** For the codes whose own description leaves the reader guessing. */
const PLAINER: Readonly<Record<string, string>> = {
  ENOENT: "no such file or folder",
  EISDIR: "it is a folder, not a file",
  ENOTDIR: "a part of the path is a file, not a folder",
  EEXIST: "a file of that name is in the way",
  ENAMETOOLONG: "the name is too long for the file system",
};

/** Whether the operating system refused a call. */
export function isSystemError(thrown: unknown): thrown is NodeJS.ErrnoException {
  return thrown instanceof Error && "syscall" in thrown;
}

/** Why something failed. A system error is put in words, without the path, which the caller names. */
export function causeOf(thrown: unknown): string {
  if (!isSystemError(thrown)) return messageOf(thrown);
  return PLAINER[thrown.code ?? ""] ?? getSystemErrorMap().get(thrown.errno ?? 0)?.[1] ?? thrown.message;
}

/** As `messageOf`, but a system error becomes its path and its cause in words. */
export function problemOf(thrown: unknown): string {
  return isSystemError(thrown) && thrown.path ? `${thrown.path}: ${causeOf(thrown)}` : causeOf(thrown);
}
