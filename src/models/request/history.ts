// Makes a stored conversation fit to send to one model, whichever models wrote it.
// What is sent for a message never depends on a later one, unless that one records an omission.
import { newId } from "../../system/ids.ts";
import {
  type AssistantMessage,
  type Content,
  type Message,
  type Omission,
  type TextPart,
  type ToolMessage,
  textContent,
  type UserContent,
} from "../../wire/content.ts";
import { isRecord } from "../../wire/json.ts";
import type { Target } from "../format.ts";
import { fileWriter } from "./documents.ts";
import { fitImages } from "./images.ts";
import { findOmitted } from "./omissions.ts";
import type { Quirks } from "./quirks.ts";

type Part = Message["content"][number];
type Reply = AssistantMessage["content"];

const IMAGE_NOTE: TextPart = {
  type: "text",
  text: "[An image was left out here, because this model could not take it.]",
};
const BRIDGE: AssistantMessage = { role: "assistant", content: [{ type: "text", text: "Noted." }] };

/** The narrowest of the providers' rules, but for Mistral's. */
const CALL_ID = /^[\w-]{1,40}$/;

const isImage = (part: Part): boolean => part.type === "image";
const isBlank = (part: Part): boolean => part.type === "text" && !/\S/.test(part.text);

function callIdFor(id: string, { hasShortIds }: Quirks): string {
  if (!hasShortIds || /^[a-z0-9]{9}$/i.test(id)) return id;
  return Bun.hash(id).toString(36).padStart(9, "0").slice(-9);
}

export async function prepareHistory(
  messages: Message[],
  target: Target,
  pending: Omission[],
): Promise<Message[]> {
  const omitted = findOmitted(messages, target.id, pending);
  const fitted = await fitImages(messages);
  const writeFile = fileWriter(target);
  return messages.flatMap((message, index): Message | [] => {
    if (message.role === "assistant") {
      const content = prepareReply(message.content, target, omitted.reasoning(index));
      return content.length > 0 ? { role: "assistant", content } : [];
    }
    const write = (part: Content[number]): Content => {
      if (part.type === "text") return isBlank(part) ? [] : [part];
      return [omitted.images(index) ? IMAGE_NOTE : fitted(part)];
    };
    if (message.role === "user") {
      const content = message.content.flatMap(
        (part): UserContent => (part.type === "file" ? writeFile(part, omitted.pdfs(index)) : write(part)),
      );
      return { role: "user", content: content.length > 0 ? content : textContent("(empty message)") };
    }
    const content = message.content.flatMap(write);
    const callId = callIdFor(message.callId, target.quirks);
    return { ...message, callId, content: content.length > 0 ? content : textContent("(no output)") };
  });
}

function prepareReply(parts: Reply, { id, quirks }: Target, isUnsigned: boolean): Reply {
  const content: Reply = [];
  for (const part of parts) {
    const isRefused =
      part.type !== "text" &&
      (isUnsigned || (part.type === "reasoning" && quirks.reasoningField === "refused"));
    const provider =
      part.provider?.model === id && part.provider.data && !isRefused ? part.provider : undefined;
    if (part.type === "tool-call") {
      // A call that the model got wrong was answered with an error, but must still be legal to repeat.
      const args = isRecord(part.args) ? part.args : { invalid: part.args };
      const tool = part.tool.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
      content.push({ ...part, callId: callIdFor(part.callId, quirks), tool, args, provider });
    } else if (part.type === "text" ? !isBlank(part) : provider) content.push({ ...part, provider });
  }
  // Reasoning that led to nothing is refused.
  while (content.at(-1)?.type === "reasoning") content.pop();
  return content;
}

/** Moves the images of results that may not hold any into a message of the user's, after the step's last result. */
export function moveImages(messages: Message[], isTextOnly: (result: ToolMessage) => boolean): Message[] {
  if (!messages.some(({ role, content }) => role === "tool" && content.some(isImage))) return messages;
  const images: Content = [];
  return messages.flatMap((message, index): Message | Message[] => {
    if (message.role !== "tool") return message;
    let result = message;
    const own = isTextOnly(message) ? message.content.filter(isImage) : [];
    if (own.length > 0) {
      images.push(...textContent(`From the ${message.tool} tool:`), ...own);
      const texts = message.content.filter(({ type }) => type === "text");
      result = { ...message, content: texts.length > 0 ? texts : textContent("(The image follows.)") };
    }
    const isDue = images.length > 0 && messages[index + 1]?.role !== "tool";
    return isDue ? [result, { role: "user", content: images.splice(0) }] : result;
  });
}

/** Some servers forbid a user message after a tool result or another user message. A one-word reply goes between. */
export function bridgeRoles(messages: Message[], { noUserAfter }: Quirks): Message[] {
  if (noUserAfter.length === 0) return messages;
  return messages.flatMap((message, index) => {
    const isMisplaced =
      message.role === "user" && noUserAfter.some((role) => role === messages[index - 1]?.role);
    return isMisplaced ? [BRIDGE, message] : message;
  });
}

/** Drops empty text, and renames calls whose ids are missing, repeated, or illegal at another provider. */
export function tidyReply(reply: Reply, history: Message[]): Reply {
  const content = reply.filter((part) => !isBlank(part));
  const calls = content.filter((part) => part.type === "tool-call");
  if (calls.length === 0) return content;
  const used = new Set(history.flatMap((message) => (message.role === "tool" ? message.callId : [])));
  for (const call of calls) {
    if (!CALL_ID.test(call.callId) || used.has(call.callId)) call.callId = newId("call");
    used.add(call.callId);
  }
  return content;
}
