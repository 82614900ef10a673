// `script:<skill>/<file>`: run as the model would run it, with the `bash` tool.

import { dirname, extname, join } from "node:path";
import type { BundleFile } from "../../../bundle/read/contents.ts";
import type { Skill } from "../../../bundle/types.ts";
import { bash } from "../../../tools/builtin/shell/bash.ts";
import type { Tool } from "../../../tools/tool.ts";
import { textOf } from "../../../wire/content.ts";
import { Failure } from "../../../wire/failure.ts";
import { shellWord } from "../../../wire/text.ts";
import type { Epoch } from "../../project/epoch.ts";
import { type Finish, identify, outcomeOf, type RouteLister, type RouteRun } from "./route.ts";
import { runTool } from "./tools.ts";

/** For a file in `scripts/` that has no execute bit. */
const INTERPRETERS = new Map([
  [".sh", "bash"],
  [".py", "python3"],
  [".js", "node"],
  [".mjs", "node"],
  [".cjs", "node"],
]);

async function runScript(epoch: Epoch, run: RouteRun, program: string[]): Promise<Finish> {
  const command = [...program, ...(run.args ?? [])].map(shellWord).join(" ");
  const { result, whole, ending, isDenied } = await runTool(epoch, run, bash as Tool, { command });
  if (ending && ending.code === undefined) throw new Failure("SCRIPT_STOPPED", ending.notes.join(" "));
  const text = textOf((whole ?? result).content);
  const exitCode = ending?.code;
  return {
    outcome: exitCode ? { kind: "process-exit", exitCode } : outcomeOf(result.isError ? text : undefined),
    denied: isDenied,
    nodes: [{ kind: "text", text }],
    result: { output: text, exitCode },
    projection: { model: whole && textOf(result.content), cli: { text, exitCode: exitCode ?? 1 } },
  };
}

/** Skills nest, and a file belongs to the nearest. */
function ownerOf({ file }: BundleFile, skills: Map<string, Skill>): Skill | undefined {
  let folder = dirname(file);
  while (folder !== "." && !skills.has(folder)) folder = dirname(folder);
  return skills.get(folder);
}

export const scriptRoutes: RouteLister = (epoch) => {
  const { root, skills } = epoch.bundle;
  const byFolder = new Map(skills.map((skill) => [dirname(skill.file), skill]));
  return [...epoch.snapshot.files.values()].flatMap((entry) => {
    const skill = ownerOf(entry, byFolder);
    if (!skill) return [];
    const name = entry.file.slice(dirname(skill.file).length + 1);
    const interpreter = name.startsWith("scripts/") && INTERPRETERS.get(extname(name));
    // Some file systems mark every file executable.
    const isProgram = entry.executable && !name.endsWith(".md");
    if (!isProgram && !interpreter) return [];
    const program = [...(isProgram ? [] : [`${interpreter}`]), join(root, entry.file)];
    return {
      ...identify("script", name, skill.name),
      file: entry.file,
      run: (run) => runScript(epoch, run, program),
    };
  });
};
