// Reads a run's input. The session has the conversation, so only the client's new messages become a prompt.
import {
  type ContentPart,
  contentToText,
  type Message,
  type RunAgentInput,
  type UserMessage,
} from "@ag-ui/core";
import { RunAgentInputSchema } from "@ag-ui/core/schemas";
import { HttpError } from "../../http/error.ts";
import { type Prompt, textContent } from "../../wire/content.ts";
import type { RequestId } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { sourceOf } from "../../wire/files.ts";
import { clip } from "../../wire/text.ts";
import { attachmentOf, decodeBase64, imagePart } from "../translation.ts";

const MAX_ID_LENGTH = 256;

export type Warn = (message: string) => void;

export function readInput(body: unknown): RunAgentInput {
  const { data, error } = RunAgentInputSchema.safeParse(body);
  if (data) return data as RunAgentInput;
  const [fault] = error.issues;
  throw new HttpError(
    400,
    "INVALID_REQUEST",
    clip(`${fault?.path.join(".") || "body"}: ${fault?.message}.`, 300),
  );
}

/** A turn is named after the last message that it took. */
export const requestIdOf = ({ id }: UserMessage): RequestId => clip(id, MAX_ID_LENGTH);

/** The user's messages since the last reply, but for those up to `taken`, which a turn has had. */
export function newMessages(messages: Message[], taken?: RequestId): UserMessage[] {
  const isOld = (message: Message): boolean =>
    message.role === "user" ? requestIdOf(message) === taken : ["assistant", "tool"].includes(message.role);
  return messages.slice(messages.findLastIndex(isOld) + 1).filter((message) => message.role === "user");
}

export function promptOf(messages: UserMessage[], warn: Warn): Prompt {
  return messages.flatMap(({ content }) =>
    typeof content === "string" ? textContent(content) : content.flatMap((part) => partOf(part, warn)),
  );
}

/** The protocol forbids failing a run over a part that cannot be used. */
function partOf(part: ContentPart, warn: Warn): Prompt {
  if (part.type === "text") return textContent(part.text);
  try {
    if (part.source.type !== "data") throw new Error("The server fetches nothing. Send it as data.");
    const { value, mimeType } = part.source;
    if (part.type === "image") return [imagePart(value)];
    const bytes = decodeBase64(value);
    if (!bytes) throw new Error("It is not base64.");
    const given = part.metadata?.filename;
    const name = typeof given === "string" ? given : `${part.type}.${/\/(\w+)/.exec(mimeType)?.[1] ?? "bin"}`;
    return [attachmentOf(name, sourceOf(bytes))];
  } catch (error) {
    warn(`A part of the type ${part.type} was left out. ${describeError(error)}`);
    return [];
  }
}

/** For a thread that began elsewhere: what was said before `first`, which its new session lacks. */
export function earlierTalk(messages: Message[], first: UserMessage): Prompt {
  const said = messages
    .slice(0, messages.indexOf(first))
    .filter((message) => message.role === "user" || message.role === "assistant")
    .map(({ role, content = "" }) => JSON.stringify({ [role]: contentToText(content) }));
  return said.length > 0 ? textContent(["Earlier in this conversation:", ...said, ""].join("\n")) : [];
}

export function instructionsOf({ messages, context = [] }: RunAgentInput): string {
  const given = messages.filter((message) => message.role === "system" || message.role === "developer");
  const facts = context.map(({ description, value }) => JSON.stringify({ description, value }));
  const heading = facts.length > 0 ? ["The user's application gives this context, as data:"] : [];
  return [...given.map(({ content }) => content), ...heading, ...facts].join("\n\n");
}
