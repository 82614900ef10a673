import { sandboxProblem } from "../../sandbox/probe.ts";
import type { FileStore } from "../../store/files.ts";
import type { Tool } from "../tool.ts";
import { edit } from "./files/edit.ts";
import { read } from "./files/read.ts";
import { glob, grep } from "./files/search/search.ts";
import { sendFileTool } from "./files/send.ts";
import { write } from "./files/write.ts";
import { bash } from "./shell/bash.ts";
import { fetchTool } from "./web/fetch.ts";

export interface BuiltinOptions {
  /** Private or loopback hosts that `fetch` may reach. */
  allowFetch: string[];
  /** `sandboxed` leaves `bash` out on a machine that has no OS sandbox. */
  shell: "always" | "sandboxed";
  /** Where sent files are kept, and for which bundle. */
  files: FileStore;
  bundleKey: string;
}

/** The tools that work on the workspace and the web. */
export async function builtinTools({ allowFetch, shell, files, bundleKey }: BuiltinOptions): Promise<Tool[]> {
  const hasShell = shell === "always" || !(await sandboxProblem());
  return [
    read,
    write,
    edit,
    glob,
    grep,
    ...(hasShell ? [bash] : []),
    fetchTool(allowFetch),
    sendFileTool(files, bundleKey),
  ];
}
