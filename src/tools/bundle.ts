// The bundle's own tools/*.ts.

import type { ResolvedBundle, ToolFile } from "../bundle/types.ts";
import type { CodeRequest, Declaration, StateRequest } from "../code/messages.ts";
import type { CodeRunner } from "../code/runner.ts";
import type { ValueStore } from "../store/types.ts";
import { ASK_IN_CHAT, askForSecret, type OpenCredentials } from "../system/credentials.ts";
import { type Content, type JsonSchema, type ToolResult, textResult } from "../wire/content.ts";
import { Failure } from "../wire/failure.ts";
import { follow } from "../wire/tools/json-schema.ts";
import { answerState } from "./bundle-state.ts";
import type { Tool, ToolContext } from "./tool.ts";

const SHAPE = "A tool is `export default { description, input, risk?, run(input, ctx) }`.";

const REQUIREMENTS: [string, (declared: Partial<Declaration>) => boolean][] = [
  ['"description" must be some text', ({ description }) => typeof description === "string" && !!description],
  [
    '"input" must be a JSON Schema with type: "object", or a Standard Schema of an object',
    ({ input }) => input?.type === "object",
  ],
  ['"risk" must be low, medium or high', ({ risk = "medium" }) => ["low", "medium", "high"].includes(risk)],
];

/** A schema that has a name comes as a reference to its definition, and providers want the object itself. */
function withoutRootReference({ $ref, ...schema }: JsonSchema): JsonSchema {
  return { ...Object(follow(schema, $ref)), ...schema };
}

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

/** Each is opened only when a tool needs it. */
interface Stores {
  credentials: OpenCredentials;
  values(): Promise<ValueStore>;
}

interface Keeping extends Stores {
  bundle: string;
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
  if (declared.checksInput) declared.input = withoutRootReference(declared.input);
  const unmet = REQUIREMENTS.filter(([, holds]) => !holds(declared)).map(([message]) => message);
  if (unmet.length > 0) throw new Failure("CODE_SHAPE", `${file}: ${unmet.join("; ")}`, { hint: SHAPE });

  const { description, input, risk = "medium", checksInput } = declared;
  const requestOf = (
    kind: "check" | "tool",
    input: unknown,
    { sessionId, user, workspace }: ToolContext,
  ): CodeRequest => ({ kind, file, input, sessionId, user, cwd: workspace.enter() });
  const check: Tool["check"] = async (input, context) =>
    (await runner.call(requestOf("check", input, context), { signal: context.signal })) as string | undefined;
  return {
    name,
    description,
    input,
    origin: { server: "bundle", name },
    parallel: risk === "low",
    ...(checksInput && { check }),
    assess: () => ({ risk }),
    isPersonal: ({ user }) => hasSecrets(user, keeping),
    async run(input, context) {
      const { user, sessionId, signal, progress } = context;
      const secret = (wanted: string): Promise<string> => secretOf(wanted, name, context, keeping);
      const state = async (request: StateRequest): Promise<unknown> =>
        answerState(await keeping.values(), { user, sessionId, bundle: keeping.bundle }, request);
      const options = { signal, onProgress: progress, secret, state };
      return resultOf(await runner.call(requestOf("tool", input, context), options));
    },
  };
}

export async function bundleTools(
  bundle: ResolvedBundle,
  runner: CodeRunner,
  stores: Stores,
): Promise<Tool[]> {
  const tools: Tool[] = [];
  // In turn, so that one child imports them all.
  for (const file of bundle.tools)
    tools.push(await loadTool(file, runner, { ...stores, bundle: bundle.key }));
  return tools;
}
