// What a server returns, as what a model can take.

import type { CallToolResult, ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";
import { type Content, MAX_IMAGE_BASE64, type ToolResult, textContent } from "../../wire/content.ts";
import { keepDigits, tryParse } from "../../wire/json.ts";
import { IMAGE_TYPES } from "../images.ts";

/** An image that a provider refuses would fail each later request of the session, so it becomes text. */
function binary(data: string, mimeType = "application/octet-stream"): Content {
  if (IMAGE_TYPES.includes(mimeType) && data && data.length <= MAX_IMAGE_BASE64) {
    return [{ type: "image", mimeType, data }];
  }
  if (/^text\/|[/+](json|xml)$/.test(mimeType)) return textContent(Buffer.from(data, "base64").toString());
  return textContent(`[${mimeType}, ${Buffer.byteLength(data, "base64")} bytes, which cannot be shown]`);
}

export function resourceContent(resource: ReadResourceResult["contents"][number]): Content {
  const body = "text" in resource ? textContent(resource.text) : binary(resource.blob, resource.mimeType);
  return [...textContent(`[Resource ${resource.uri}]`), ...body];
}

export function blockContent(block: ContentBlock): Content {
  switch (block.type) {
    case "text":
      return textContent(block.text);
    case "resource":
      return resourceContent(block.resource);
    case "resource_link":
      return textContent(
        `[Resource link ${block.uri}] ${[block.name, block.description].filter(Boolean).join(": ")}`,
      );
    default:
      return binary(block.data, block.mimeType);
  }
}

export const withoutBlanks = (content: Content): Content =>
  content.filter((part) => part.type !== "text" || part.text.trim() !== "");

/** True if the blocks already say what the data does. The SDKs wrap what is no object in one key, such as `result`. */
function isRestated(data: unknown, blocks: ContentBlock[]): boolean {
  const texts = blocks.flatMap((block) => (block.type === "text" ? [block.text] : []));
  const values = texts.map((text) => {
    const value = tryParse(text, keepDigits);
    return value === undefined ? text : value;
  });
  const said = [...texts, ...values, ...(blocks.length > 0 ? [texts, values, blocks] : [])];
  const fields = typeof data === "object" && data !== null ? Object.values(data) : [];
  const meant = fields.length === 1 ? [data, ...fields] : [data];
  return meant.some((value) => said.some((other) => Bun.deepEquals(value, other)));
}

export function toolResult({
  content: blocks = [],
  structuredContent: data,
  isError,
}: CallToolResult): ToolResult {
  const content = withoutBlanks(blocks.flatMap(blockContent));
  if (data !== undefined && !isRestated(data, blocks)) content.push(...textContent(JSON.stringify(data)));
  return isError ? { content, isError } : { content };
}
