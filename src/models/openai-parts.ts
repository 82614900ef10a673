import type { ChatCompletionFunctionTool } from "openai/resources/chat/completions/completions";
import type { FilePart, ImagePart, ToolSpec } from "../wire/content.ts";
import { nameOf } from "../wire/files.ts";

export function functionTool({ name, description, input }: ToolSpec): ChatCompletionFunctionTool {
  return { type: "function", function: { name, description, parameters: input } };
}

export const pdfFields = (file: FilePart): { filename: string; file_data: string } => ({
  filename: nameOf(file),
  file_data: `data:application/pdf;base64,${file.pdf?.data}`,
});

export const dataUrl = ({ mimeType, data }: ImagePart): string => `data:${mimeType};base64,${data}`;
