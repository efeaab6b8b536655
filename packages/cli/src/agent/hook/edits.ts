// Which files a tool is about to change.

import { isAbsolute } from "node:path";
import { type Place, type ProjectFile, projectFileOf } from "@postroom/client/agent/project";
import { type HookEvent, textOf } from "./event.js";

export const CLAUDE_EDIT_TOOLS = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
/** Codex also puts a command named apply_patch on its shell's PATH. */
export const CODEX_EDIT_TOOLS = ["apply_patch", "Bash"];

/** The board looks at no more. */
const FILES_MAX = 4096;
const PATCH_HEADER = /^([ \t]*)\*\*\* (Add File|Update File|Delete File|Move to): (.+)/gm;
const PATCH_COMMAND = /\bapply_?patch\b/;
const CHANGE_OF_FOLDER = /(?:^|[;&|({]|\b(?:then|do) )[ \t]*(?:cd|pushd)\s/m;
const PATCH_BODY = /\*\*\* Begin Patch[\s\S]*?(?:\*\*\* End Patch|$)/g;

/** Empty for any other event, and for files that are in no project. */
export function editsOf(event: HookEvent, home: Place): ProjectFile[] {
  if (event.name !== "PreToolUse") return [];
  const paths = [...new Set(pathsOf(event))].slice(0, FILES_MAX);
  return paths.flatMap((path) => projectFileOf(path, event.cwd, home) ?? []);
}

function pathsOf({ toolName, toolInput }: HookEvent): string[] {
  if (CLAUDE_EDIT_TOOLS.includes(toolName)) return [textOf(toolInput.file_path ?? toolInput.notebook_path)];
  const { command } = toolInput;
  if (typeof command !== "string" || !CODEX_EDIT_TOOLS.includes(toolName)) return [];
  if (toolName === "apply_patch") return patchedPaths(command);
  const script = command.replace(PATCH_BODY, "");
  if (!PATCH_COMMAND.test(script)) return [];
  // Only the shell knows where a cd leads. For "cd x && apply_patch <<EOF", Codex sends a second event from there.
  return CHANGE_OF_FOLDER.test(script) ? patchedPaths(command).filter(isAbsolute) : patchedPaths(command);
}

/** Codex accepts spaces around a header, except in an update, where a line that starts with one is the file's text. */
function patchedPaths(patch: string): string[] {
  const paths: string[] = [];
  let isInUpdate = false;
  for (const [, indent, action, path = ""] of patch.matchAll(PATCH_HEADER)) {
    if (indent && isInUpdate) continue;
    isInUpdate = action === "Update File" || action === "Move to";
    paths.push(textOf(path.trim()));
  }
  return paths;
}
