// What a call may change in the workspace, so that it can be undone.
import type { Assessment, Tool } from "../../tools/tool.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import type { Hooks } from "./hooks.ts";

export interface Writes {
  /** Real paths that it names. */
  files: string[];
  /** Whether it may change any other. */
  isOpen: boolean;
}

/** Undefined if it changes no file. A subagent's calls speak for themselves. */
export function writesOf(tool: Tool, writes: Assessment["writes"], hooks: Hooks): Writes | undefined {
  // A hook may format what was written.
  if (writes?.length) return { files: writes, isOpen: hooks.has("tool/after") };
  const isOpen = tool.origin.server === "builtin" ? builtinOf(tool.name)?.kind === "execute" : !tool.parallel;
  return isOpen && !writes ? { files: [], isOpen } : undefined;
}
