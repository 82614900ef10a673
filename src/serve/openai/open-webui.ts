// What Open WebUI sends without its user asking.
import { type KeptMessage, type Prompt, textOf } from "../../wire/content.ts";

/** It offers its built-in tools to every model, and a model is free to call none. */
export function areItsOwnTools(tools: unknown, headers: Headers): boolean {
  const isItsClock = (tool: { function?: { name?: unknown } } | null): boolean =>
    tool?.function?.name === "get_current_timestamp";
  return headers.has("x-openwebui-user-id") || (Array.isArray(tools) && tools.some(isItsClock));
}

/** How its built-in task prompts begin. People write "### Task:" too, and their prompts must keep the tools. */
const TASK_OPENINGS = [
  /^### Task:\nGenerate (a concise\b.*\btitle|1-3 broad tags|a detailed prompt for a[mn] image)[\s\S]*\n<chat_history>\n/,
  /^### Task:\n(Suggest|Predict) 3-5 [\s\S]*\n<chat_history>\n/,
  /^### Task:\n(Analyze the chat history to determine the necessity of generating|You are an autocompletion system\.)/,
  /^### Task:\nSummarize the conversation history that will be compacted/,
  /^Your task is to reflect the speaker's likely facial expression/,
  /^You have been provided with a set of responses from various models/,
  /^Review the completed conversation turn and decide whether long-term memory/,
];

const TOOL_CHOICE = /\nYour task is to choose and return the correct tool\(s\) from the list/;

/** True for a request for a title, tags, follow-ups and the like. Unless it is set up to, it does not mark them. */
export function isBackgroundTask(
  headers: Headers,
  { instructions, history, prompt }: { instructions: string; history: KeptMessage[]; prompt: Prompt },
): boolean {
  if (headers.get("x-ab-task")) return true;
  if (history.length > 0) return false;
  const text = textOf(prompt);
  return TASK_OPENINGS.some((opening) => opening.test(text)) || TOOL_CHOICE.test(instructions);
}
