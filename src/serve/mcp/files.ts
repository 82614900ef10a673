// Files come in as arguments of the tool, and go out as links to resources.
import { isUtf8 } from "node:buffer";
import {
  type CallToolResult,
  INVALID_PARAMS,
  ProtocolError,
  type ReadResourceResult,
  ResourceNotFoundError,
} from "@modelcontextprotocol/server";
import type { Sessions } from "../../sessions/sessions.ts";
import { type Attachment, textContent } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import { downloadPath, MAX_ATTACHMENTS, nameOf, type SentFile, sourceOf } from "../../wire/files.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { clip } from "../../wire/text.ts";
import { attachmentOf, decodeBase64 } from "../translation.ts";

/** The first revision that has links to resources. */
const LINKS_SINCE = "2025-06-18";
/** In base64, it then fits a message of our own limit. */
const MAX_RESOURCE_BYTES = (MAX_MESSAGE_BYTES / 4) * 3;

export const FILES_INPUT = {
  type: "array",
  maxItems: MAX_ATTACHMENTS,
  description: "Files for the agent. A name alone means a file that the session already has.",
  items: {
    type: "object",
    properties: {
      name: { type: "string", minLength: 1 },
      text: { type: "string" },
      blob: { type: "string", description: "Base64, in place of text" },
    },
    required: ["name"],
    additionalProperties: false,
  },
};

export type FileInput = { name: string; text?: string; blob?: string };

export function attachmentIn({ name, text, blob }: FileInput): Attachment {
  if (text === undefined && blob === undefined) return { type: "attachment", path: name };
  const bytes = blob === undefined ? Buffer.from(text ?? "") : text === undefined && decodeBase64(blob);
  if (bytes) return attachmentOf(name, sourceOf(bytes));
  throw new Failure(
    "INVALID_INPUT",
    `The file ${clip(name, 200)} must have either text, or a blob in base64.`,
  );
}

/** Not the download's address: a client may fetch an https resource by itself, without our token. */
export const uriOf = (file: SentFile): string => `ab://files/${file.id}/${encodeURIComponent(nameOf(file))}`;

export function linksTo(files: SentFile[], request?: Request): CallToolResult["content"] {
  const hasLinks = (request?.headers.get("mcp-protocol-version") ?? "") >= LINKS_SINCE;
  return files.flatMap((file): CallToolResult["content"] => {
    const { size, mimeType } = file;
    if (!hasLinks) return textContent(`File: ${uriOf(file)}`);
    return [{ type: "resource_link", uri: uriOf(file), name: nameOf(file), size, mimeType }];
  });
}

export async function readResource(
  sessions: Sessions,
  user: string,
  uri: string,
): Promise<ReadResourceResult> {
  const { store, bundle } = sessions.agent();
  const file = await store.files.get(user, /^ab:\/\/files\/(\w+)\//.exec(uri)?.[1] ?? "");
  if (file?.bundle !== bundle.key) throw new ResourceNotFoundError(clip(uri, 300));
  if (file.size > MAX_RESOURCE_BYTES) {
    const message = `The file is too large for a message. Download /${downloadPath(file.sessionId, file)}`;
    throw new ProtocolError(INVALID_PARAMS, message);
  }
  const bytes = Buffer.concat(
    await Array.fromAsync(store.files.open(file).chunks(), (chunk) => Buffer.from(chunk)),
  );
  const isText = /^text\/|json$/.test(file.mimeType) && isUtf8(bytes);
  const body = isText ? { text: bytes.toString() } : { blob: bytes.toBase64() };
  return { contents: [{ uri, mimeType: file.mimeType, ...body }] };
}
