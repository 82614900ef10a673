// What an editor sends, in our terms.
import { unescape as unescapeUri } from "node:querystring";
import type { BlobResourceContents, ContentBlock, McpServer as EditorServer } from "@agentclientprotocol/sdk";
import type { McpServer } from "../../bundle/types.ts";
import { type Prompt, textContent } from "../../wire/content.ts";
import { Failure } from "../../wire/failure.ts";
import { sourceOf } from "../../wire/files.ts";
import { attachmentOf, decodeBase64, imagePart } from "../translation.ts";

export function promptOf(blocks: ContentBlock[]): Prompt {
  return blocks.flatMap((block): Prompt => {
    switch (block.type) {
      case "text":
        return textContent(block.text);
      case "image":
        return [imagePart(block.data)];
      case "resource_link":
        return textContent(`[${block.name}](${block.uri})`);
      case "resource": {
        const { resource } = block;
        if (!("text" in resource)) return [blobOf(resource)];
        return textContent(`<file uri=${JSON.stringify(resource.uri)}>\n${resource.text}\n</file>`);
      }
      default:
        throw new Failure("UNSUPPORTED_CONTENT", `A prompt cannot hold ${block.type}.`);
    }
  });
}

function blobOf({ uri, blob, mimeType }: BlobResourceContents): Prompt[number] {
  if (mimeType?.startsWith("image/") && mimeType !== "image/svg+xml") return imagePart(blob);
  const bytes = decodeBase64(blob);
  if (!bytes) throw new Failure("UNSUPPORTED_CONTENT", "A resource's blob must be base64.");
  return attachmentOf(unescapeUri(URL.parse(uri)?.pathname ?? uri), sourceOf(bytes));
}

/** The bundle did not ask for it, so it is optional. */
export function serverOf(server: EditorServer, cwd: string): McpServer {
  const record = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const base = { name: server.name, optional: true };
  if ("command" in server) {
    return {
      ...base,
      transport: "stdio",
      command: server.command,
      args: server.args,
      env: record(server.env),
      cwd,
    };
  }
  const transport = server.type === "sse" ? "sse" : "streamable-http";
  return { ...base, transport, url: server.url, headers: record(server.headers) };
}
