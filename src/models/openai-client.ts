import { OpenAI } from "openai/client";
import type { ChatCompletionFunctionTool } from "openai/resources/chat/completions/completions";
import type { FilePart, ImagePart, ToolSpec } from "../wire/content.ts";
import { nameOf } from "../wire/files.ts";
import type { Endpoint, Post } from "./format.ts";
import { CLIENT_OPTIONS, poster, type RequestHeaders } from "./sdk.ts";

export function connectOpenAI(endpoint: Endpoint, path: string, headers?: RequestHeaders): Post {
  const { url: baseURL, key } = endpoint;
  const ambient = { adminAPIKey: null, organization: null, project: null };
  const client = new OpenAI({ ...CLIENT_OPTIONS, ...ambient, baseURL, apiKey: key ?? "none" });
  return poster(client, path, endpoint, { ...(!key && { authorization: null }), ...headers });
}

export function functionTool({ name, description, input }: ToolSpec): ChatCompletionFunctionTool {
  return { type: "function", function: { name, description, parameters: input } };
}

export const pdfFields = (file: FilePart): { filename: string; file_data: string } => ({
  filename: nameOf(file),
  file_data: `data:application/pdf;base64,${file.pdf?.data}`,
});

export const dataUrl = ({ mimeType, data }: ImagePart): string => `data:${mimeType};base64,${data}`;
