// A conversation, in a form that belongs to no provider. These shapes are stored.
import type { FileInfo, Source } from "./files.ts";

export type JsonSchema = Record<string, unknown>;

export interface TextPart {
  type: "text";
  text: string;
  provider?: ProviderData;
}

export interface ImagePart {
  type: "image";
  mimeType: string;
  /** Base64. */
  data: string;
}

/** The longest `data` of an image. It is Anthropic's limit, the lowest among the providers. */
export const MAX_IMAGE_BASE64 = 5 * 1024 * 1024;

/** A file that came with a prompt. If it is an image, that follows as a part of its own. */
export interface FilePart extends FileInfo {
  type: "file";
  /** The path that the agent's tools take. */
  location: string;
  /** What `read` gave, if there was room for it. */
  text?: string;
  /** For a model that takes PDFs. `data` is base64. */
  pdf?: { pages: number; data: string };
}

/** Names a file for a prompt. With a `source`, that is first uploaded to the path. It is never stored. */
export interface Attachment {
  type: "attachment";
  path: string;
  source?: Source;
  /** The client may have sent it before, so a file that is already there stays. */
  isRepeated?: boolean;
}

/** Parts that were left out of a request. The new images are those since the reply before. */
export type Omission = "reasoning" | "new-images" | "old-images" | "pdfs";

/** Data that a provider needs back unchanged, such as a signature. Only the model that wrote it is sent it. */
interface ProviderData {
  model: string;
  data?: unknown;
  /** What the model had refused, and so was not sent, when it wrote the reply that this part ends. */
  without?: Omission[];
}

interface ReasoningPart {
  type: "reasoning";
  text: string;
  provider?: ProviderData;
}

export interface ToolCall {
  type: "tool-call";
  callId: string;
  tool: string;
  /** The parsed arguments, or the model's raw text when that is not JSON. */
  args: unknown;
  provider?: ProviderData;
}

export type Content = (TextPart | ImagePart)[];

export type UserContent = (TextPart | ImagePart | FilePart)[];

/** What a front end sends. The turn makes content of its attachments. */
export type Prompt = (UserContent[number] | Attachment)[];

/** What a call has let the model know of a file. */
export interface FileView {
  path: string;
  /** Of the whole file. */
  digest: string;
  /** The lines that were read, to the end unless there is a `next`. Absent if the model wrote the content. */
  lines?: { first: number; next?: number };
}

export interface ToolResult {
  content: Content;
  isError?: boolean;
  view?: FileView;
}

interface UserMessage {
  role: "user";
  content: UserContent;
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextPart | ReasoningPart | ToolCall)[];
}

export interface ToolMessage extends ToolResult {
  role: "tool";
  callId: string;
  tool: string;
}

export type Message = UserMessage | AssistantMessage | ToolMessage;

/** Of a client that keeps the conversation itself, and so sends its files again each time. */
export type KeptMessage = { role: "user"; content: Prompt } | AssistantMessage;

/** What a model is told about a tool. */
export interface ToolSpec {
  name: string;
  description: string;
  input: JsonSchema;
}

export interface Usage {
  /** The whole prompt, cached parts included. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** In US dollars. Absent if no call that it counts had a known price. */
  costUsd?: number;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const isPriced = a.costUsd !== undefined || b.costUsd !== undefined;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    ...(isPriced && { costUsd: (a.costUsd ?? 0) + (b.costUsd ?? 0) }),
  };
}

export const textContent = (text: string): Content => [{ type: "text", text }];

export const textResult = (text: string): ToolResult => ({ content: textContent(text) });

export const errorResult = (text: string): ToolResult => ({ content: textContent(text), isError: true });

export function attachmentsOf(content: Message["content"]): FileInfo[] {
  return content.flatMap((part) =>
    part.type === "file" ? { path: part.path, size: part.size, mimeType: part.mimeType } : [],
  );
}

export function textOf(content: Message["content"] | Prompt): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}
