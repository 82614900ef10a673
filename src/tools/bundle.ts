// The bundle's own tools/*.ts.
import type { ResolvedBundle, ToolFile } from "../bundle/types.ts";
import type { CodeRunner } from "../code/runner.ts";
import { type Content, type JsonSchema, type ToolResult, textResult } from "../wire/content.ts";
import type { Risk } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { Tool } from "./tool.ts";

interface Declaration {
  description: string;
  input: JsonSchema;
  risk?: Risk;
}

const SHAPE = "A tool is `export default { description, input, risk?, run(input, ctx) }`.";

const REQUIREMENTS: [string, (declared: Partial<Declaration>) => boolean][] = [
  ['"description" must be some text', ({ description }) => typeof description === "string" && !!description],
  ['"input" must be a JSON Schema with type: "object"', ({ input }) => input?.type === "object"],
  ['"risk" must be low, medium or high', ({ risk = "medium" }) => ["low", "medium", "high"].includes(risk)],
];

function isPart(part: Partial<Record<string, unknown>> | null): boolean {
  if (part?.type === "text") return typeof part.text === "string";
  return part?.type === "image" && typeof part.data === "string" && typeof part.mimeType === "string";
}

/** Text stays text, `{content, isError?}` is taken as MCP means it, and anything else is shown as JSON. */
function resultOf(value: unknown): ToolResult {
  if (value === undefined || typeof value === "string") return textResult(value ?? "");
  const { content, isError } = Object(value);
  if (!Array.isArray(content) || content.length === 0 || !content.every(isPart)) {
    return textResult(JSON.stringify(value));
  }
  return { content: content as Content, ...(isError === true && { isError }) };
}

async function loadTool({ name, file }: ToolFile, runner: CodeRunner): Promise<Tool> {
  const declared = (await runner.call({ kind: "describe", file })) as Declaration;
  const unmet = REQUIREMENTS.filter(([, holds]) => !holds(declared)).map(([message]) => message);
  if (unmet.length > 0) throw new Failure("CODE_SHAPE", `${file}: ${unmet.join("; ")}`, { hint: SHAPE });

  const { description, input, risk = "medium" } = declared;
  return {
    name,
    description,
    input,
    origin: { server: "bundle", name },
    parallel: risk === "low",
    assess: () => ({ risk }),
    async run(input, { sessionId, user, workspace, signal, progress }) {
      const request = { kind: "tool", file, input, sessionId, user, cwd: workspace.enter() } as const;
      return resultOf(await runner.call(request, { signal, onProgress: progress }));
    },
  };
}

export async function bundleTools(bundle: ResolvedBundle, runner: CodeRunner): Promise<Tool[]> {
  const tools: Tool[] = [];
  // In turn, so that one child imports them all.
  for (const file of bundle.tools) tools.push(await loadTool(file, runner));
  return tools;
}
