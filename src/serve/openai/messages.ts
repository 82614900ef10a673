// Reads a request's messages into instructions, a history and a prompt.
import { type Static, type TNull, type TOptional, type TSchema, type TUnion, Type } from "@sinclair/typebox";
import { type Content, type KeptMessage, type Prompt, textContent, textOf } from "../../wire/content.ts";
import { describeError } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import { imagePart } from "../translation.ts";
import { ParameterError } from "./errors.ts";
import type { FileReader } from "./files.ts";
import { callText, FunctionCall, resultText, ToolCall } from "./foreign-calls.ts";

export const unset = <T extends TSchema>(schema: T): TOptional<TUnion<[T, TNull]>> =>
  Type.Optional(Type.Union([schema, Type.Null()]));

const Part = Type.Object({
  type: Type.String(),
  text: Type.Optional(Type.String()),
  refusal: Type.Optional(Type.String()),
  image_url: Type.Optional(Type.Object({ url: Type.String() })),
  file: Type.Optional(
    Type.Partial(Type.Object({ file_id: Type.String(), file_data: Type.String(), filename: Type.String() })),
  ),
});

export const ChatMessage = Type.Object({
  role: Type.String(),
  content: unset(Type.Union([Type.String(), Type.Array(Part)])),
  tool_calls: unset(Type.Array(ToolCall)),
  function_call: unset(FunctionCall),
  tool_call_id: unset(Type.String()),
  name: unset(Type.String()),
});

const ROLES = ["system", "developer", "user", "assistant", "tool", "function"];

/** Stands in for a prompt after the assistant's own reply. Not every model can be made to go on without one. */
const CONTINUE = "Continue your last reply from where it ends, without repeating any of it.";

export async function readMessages(
  messages: Static<typeof ChatMessage>[],
  readFile: FileReader,
): Promise<{ instructions: string; history: KeptMessage[]; prompt: Prompt }> {
  const instructions: string[] = [];
  const history: KeptMessage[] = [];
  // All that has had no answer is the prompt, so what a hook has refused cannot come back as history.
  let prompt: Prompt = [];
  for (const [index, { role, content, ...message }] of messages.entries()) {
    const param = `messages[${index}]`;
    if (!ROLES.includes(role)) {
      throw new ParameterError(param, `its role must be one of ${ROLES.join(", ")}.`);
    }
    const parts = await readContent(content ?? "", role, `${param}.content`, readFile);
    const calls = message.tool_calls ?? (message.function_call ? [{ function: message.function_call }] : []);
    for (const call of calls) parts.push({ type: "text", text: callText(call) });
    if (role === "user") for (const part of parts) prompt.push(part);
    else if (role === "tool" || role === "function") {
      prompt.push({
        type: "text",
        text: resultText(message.tool_call_id ?? message.name ?? "a call", textOf(parts)),
      });
    } else if (role !== "assistant") instructions.push(textOf(parts));
    else if (parts.length > 0) {
      if (prompt.length > 0) history.push({ role: "user", content: prompt });
      history.push({ role, content: [{ type: "text", text: textOf(parts) }] });
      prompt = [];
    }
  }
  if (prompt.length === 0 && history.length > 0) prompt = textContent(CONTINUE);
  if (prompt.length === 0) {
    throw new ParameterError("messages", "they hold nothing to answer.", "INVALID_VALUE");
  }
  return { instructions: instructions.join("\n\n").trim(), history, prompt };
}

async function readContent(
  content: string | Static<typeof Part>[],
  role: string,
  param: string,
  readFile: FileReader,
): Promise<Prompt> {
  const nonBlank = (text: string): Content => (text.trim() ? textContent(text) : []);
  if (typeof content === "string") return nonBlank(content);
  const parts: Prompt = [];
  for (const [index, { type, text, refusal, image_url, file }] of content.entries()) {
    const words = type === "refusal" ? refusal : text;
    const at = `${param}[${index}]`;
    if (words !== undefined) parts.push(...nonBlank(words));
    else if (image_url && role === "user") parts.push(...readImage(image_url.url, `${at}.image_url`));
    else if (file && role === "user") parts.push(...(await readFile(file, `${at}.file`)));
    else throw new ParameterError(at, `this "${clip(type, 40)}" part is not text or a user's image or file.`);
  }
  return parts;
}

function readImage(url: string, param: string): Content {
  const prefix = /^data:[^,]{0,200};base64,/i.exec(url)?.[0];
  if (!prefix) {
    throw new ParameterError(param, "the server fetches no images. Send it as a base64 data: URL.");
  }
  try {
    return [imagePart(url.slice(prefix.length))];
  } catch (error) {
    throw new ParameterError(param, describeError(error), "INVALID_IMAGE");
  }
}
