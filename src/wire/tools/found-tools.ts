// A provider caches a request by its start, where the tools are. So a tool that a search finds never joins them:
// the model calls it through one fixed tool, which only the model ever sees.
import type { AssistantMessage, ToolCall, ToolSpec } from "../content.ts";
import { isRecord, parseOrKeep } from "../json.ts";

export const CALL_FOUND_TOOL: ToolSpec = {
  name: "call_found_tool",
  description: "Call a tool that search_catalogue has found.",
  input: {
    type: "object",
    properties: {
      name: { type: "string", description: "The tool's name" },
      // Text, because Gemini may refuse an object whose fields are not named, or leave it empty.
      input: { type: "string", description: "A JSON object that fits the tool's input schema" },
    },
    required: ["name", "input"],
    additionalProperties: false,
  },
};

/** The call that the model means. One that is wrapped wrongly stays as it is. */
export function unwrapCall(call: ToolCall): ToolCall {
  if (call.tool !== CALL_FOUND_TOOL.name || !isRecord(call.args)) return call;
  const { name, input, ...stray } = call.args;
  if (typeof name !== "string" || Object.keys(stray).length > 0) return call;
  return {
    ...call,
    tool: name,
    args: typeof input === "string" ? parseOrKeep(input || "{}") : (input ?? {}),
  };
}

export const unwrapCalls = (content: AssistantMessage["content"]): AssistantMessage["content"] =>
  content.map((part) => (part.type === "tool-call" ? unwrapCall(part) : part));

/** A found tool, as one line of a search's result. */
export const specLine = ({ name, description, input }: ToolSpec): string =>
  JSON.stringify({ name, description, input });

export const specsIn = (result: string): ToolSpec[] =>
  (result.match(/^\{"name":[^\n]*/gm) ?? []).map(parseOrKeep).filter(isRecord) as unknown as ToolSpec[];
