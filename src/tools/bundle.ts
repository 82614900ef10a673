// The bundle's own tools/*.ts.

import type { ResolvedBundle, ToolFile } from "../bundle/types.ts";
import type { CodeRunner } from "../code/runner.ts";
import { ASK_IN_CHAT, askForSecret, type OpenCredentials } from "../system/credentials.ts";
import { type Content, type JsonSchema, type ToolResult, textResult } from "../wire/content.ts";
import type { Risk } from "../wire/events.ts";
import { Failure } from "../wire/failure.ts";
import type { Tool, ToolContext } from "./tool.ts";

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

interface Keeping {
  bundle: string;
  credentials: OpenCredentials;
}

/** What `ctx.secret(name)` gives. All of a bundle's tools share it, as they share a process. */
async function secretOf(name: string, tool: string, context: ToolContext, keeping: Keeping): Promise<string> {
  if (!/^[A-Za-z_]\w{0,127}$/.test(name)) throw new Error("a secret's name has only letters, digits and _");
  const credentials = await keeping.credentials();
  const key = { user: context.user, bundle: keeping.bundle, name };
  const stored = await credentials.read<string>(key);
  if (stored) return stored;
  if (!context.askSecret)
    throw new Failure("NO_SECRET", `it needs the user's ${name}`, { hint: ASK_IN_CHAT });
  return askForSecret(credentials, key, `The tool "${tool}"`, context);
}

async function hasSecrets(user: string, { bundle, credentials }: Keeping): Promise<boolean> {
  return (await (await credentials()).list({ user, bundle })).some(({ server }) => server === undefined);
}

async function loadTool({ name, file }: ToolFile, runner: CodeRunner, keeping: Keeping): Promise<Tool> {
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
    isPersonal: ({ user }) => hasSecrets(user, keeping),
    async run(input, context) {
      const { sessionId, user, workspace, signal, progress } = context;
      const secret = (wanted: string): Promise<string> => secretOf(wanted, name, context, keeping);
      const request = { kind: "tool", file, input, sessionId, user, cwd: workspace.enter() } as const;
      return resultOf(await runner.call(request, { signal, onProgress: progress, secret }));
    },
  };
}

export async function bundleTools(
  bundle: ResolvedBundle,
  runner: CodeRunner,
  credentials: OpenCredentials,
): Promise<Tool[]> {
  const tools: Tool[] = [];
  // In turn, so that one child imports them all.
  for (const file of bundle.tools)
    tools.push(await loadTool(file, runner, { bundle: bundle.key, credentials }));
  return tools;
}
