// Between A2A's parts and our content.

import { isUtf8 } from "node:buffer";
import { unescape as unescapeUri } from "node:querystring";
import type { Message, Part } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, RequestMalformedError } from "@a2a-js/sdk/errors";
import { type Attachment, type Prompt, textContent, type UserContent } from "../../wire/content.ts";
import type { Answer, Question } from "../../wire/events.ts";
import { downloadPath, type FileInfo, nameOf, sourceOf } from "../../wire/files.ts";
import { questionText } from "../questions.ts";
import { attachmentOf, imagePart } from "../translation.ts";

const WORDS = new Map<string, Answer>([
  ...["yes", "y", "approve", "allow", "true"].map((word) => [word, true] as const),
  ...["no", "n", "deny", "reject", "false"].map((word) => [word, false] as const),
  ["always", "always"],
]);

function part(content: Part["content"], mediaType = ""): Part {
  return { content, mediaType, filename: "", metadata: undefined };
}

export const textPart = (value: string): Part => part({ $case: "text", value });

/** Where a context's files are. */
export interface Origin {
  contextId: string;
  base: URL;
}

export function filePart({ contextId, base }: Origin, file: FileInfo): Part {
  const value = new URL(downloadPath(contextId, file), base).href;
  return { ...part({ $case: "url", value }, file.mimeType), filename: nameOf(file) };
}

export function partsOf(origin: Origin, content: UserContent): Part[] {
  return content.map((item) => {
    if (item.type === "file") return filePart(origin, item);
    return item.type === "text"
      ? textPart(item.text)
      : part({ $case: "raw", value: Buffer.from(item.data, "base64") }, item.mimeType);
  });
}

/** The server fetches nothing. It only knows the addresses of the context's own files. */
function attachmentAt(address: string, contextId: string): Attachment {
  const url = URL.parse(address);
  const [, sessionId, path = ""] = /\/sessions\/(\w+)\/files\/(.+)/.exec(url?.pathname ?? "") ?? [];
  if (contextId && sessionId === contextId) return { type: "attachment", path: unescapeUri(path) };
  throw new ContentTypeNotSupportedError(
    "The server fetches no `url` part. Send the file's bytes as `raw`, or PUT them to /sessions/<contextId>/files/<name> and send that address.",
  );
}

export function contentOf({ parts, contextId }: Message): Prompt {
  return parts.flatMap(({ content, mediaType, filename }): Prompt => {
    if (content?.$case === "text") return textContent(String(content.value));
    if (content?.$case === "data") return textContent(JSON.stringify(content.value));
    if (content?.$case === "url") return [attachmentAt(content.value, contextId)];
    if (!content) throw new RequestMalformedError("A part has no text, data or raw bytes.");
    if (!filename && /^(text\/|application\/json)/.test(mediaType) && isUtf8(content.value))
      return textContent(content.value.toString());
    if (!filename && /^image\/|^$/.test(mediaType)) return [imagePart(content.value.toBase64())];
    return [attachmentOf(filename, sourceOf(content.value))];
  });
}

/** In words for a person or a model, and as data for a program. */
export function questionParts(question: Question): Part[] {
  const { questionId, questionType, approval } = question;
  const choices = approval?.rules.length ? '"yes", "no" or "always"' : '"yes" or "no"';
  const text = questionText(question) + (questionType === "confirm" ? `\nAnswer ${choices}.` : "");
  const call = approval && { tool: approval.tool, args: approval.args, risk: approval.risk };
  const value = { questionId, questionType, ...(call && { approval: call }) };
  return [textPart(text), part({ $case: "data", value }, "application/json")];
}

/** From text, or from the data `{answer, questionId?}`. An unclear answer is refused, and the question stays. */
export function answerIn({ parts }: Message, question: Question): Answer {
  if (parts.some(({ content }) => content?.$case === "raw" || content?.$case === "url")) {
    throw new ContentTypeNotSupportedError(
      "An answer cannot hold a file. PUT it to /sessions/<contextId>/files/<name>, and answer with its name.",
    );
  }
  const data = parts.find(({ content }) => content?.$case === "data")?.content?.value;
  if (data?.questionId !== undefined && data.questionId !== question.questionId) {
    throw new RequestMalformedError(`That questionId is not the open one, which is ${question.questionId}.`);
  }
  const texts = parts.flatMap(({ content }) => (content?.$case === "text" ? content.value : []));
  const text = String(data?.answer ?? texts.join("\n")).trim();
  const isInput = question.questionType === "input";
  const answer = isInput ? text || undefined : WORDS.get(text.toLowerCase().replace(/[.!]$/, ""));
  if (answer !== undefined) return answer;
  throw new RequestMalformedError(`The task waits for ${isInput ? "an answer in text" : '"yes" or "no"'}.`);
}
