// Results, as the nodes of an Agent Document.

import type { ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";
import type { DocumentNode } from "../../../wire/dev/document.ts";
import { parseAsWritten, parseOrKeep } from "../../../wire/json.ts";

/** Text that is a JSON object or array is shown as data. */
function textNode(text: string): DocumentNode {
  const value = parseOrKeep(text);
  return value && typeof value === "object"
    ? { kind: "json", value: parseAsWritten(text) }
    : { kind: "text", text };
}

export function resourceNode(resource: ReadResourceResult["contents"][number]): DocumentNode {
  const { uri, mimeType = "" } = resource;
  if ("text" in resource) {
    return mimeType === "text/markdown" ? { kind: "markdown", text: resource.text } : textNode(resource.text);
  }
  const kind = mimeType.split("/")[0];
  return kind === "image" || kind === "audio"
    ? { kind, data: resource.blob, mimeType }
    : { kind: "resource", name: mimeType || uri, uri };
}

/** A tool's own content is a subset of MCP's. */
export function blockNode(block: ContentBlock): DocumentNode {
  if (block.type === "text") return textNode(block.text);
  if (block.type === "resource") return resourceNode(block.resource);
  if (block.type === "resource_link") return { kind: "resource", name: block.name, uri: block.uri };
  return { kind: block.type, data: block.data, mimeType: block.mimeType };
}
