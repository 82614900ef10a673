// Keeps one tool result from filling the model's context or being refused by its provider.

import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { newId } from "../system/ids.ts";
import { makePrivateFolder } from "../system/private-files.ts";
import { type Content, type ImagePart, type ToolResult, textOf } from "../wire/content.ts";
import { describeError } from "../wire/failure.ts";
import { headOf } from "../wire/text.ts";
import { vetImage } from "./images.ts";
import type { ToolContext } from "./tool.ts";

export const MAX_OUTPUT_LENGTH = 40_000;
const HEAD_LENGTH = 24_000;
const TAIL_LENGTH = 12_000;
const MAX_IMAGES = 20;
const KEPT_FILES = 100;

/** `read` pages by lines, so a longer line than this could never be read to its end. */
const wrapLongLines = (text: string): string => text.replace(/([^\n]{1,10000})\n?/gu, "$1\n");

function checkImage(image: ImagePart, position: number): Content[number] {
  const vetted =
    position < MAX_IMAGES ? vetImage(image) : { problem: `a result holds at most ${MAX_IMAGES}` };
  return "problem" in vetted ? { type: "text", text: `[An image was left out: ${vetted.problem}.]` } : vetted;
}

/** Saves the text outside the workspace, where this conversation alone can read it. */
async function keep(text: string, { workspace }: Pick<ToolContext, "workspace">): Promise<string> {
  const folder = workspace.layout().output;
  const path = join(folder, `${newId(Date.now().toString(36), 6)}.txt`);
  await workspace.reserve(Buffer.byteLength(text));
  makePrivateFolder(folder);
  await writeFile(path, wrapLongLines(text), { mode: 0o600 });
  const oldest = (await readdir(folder))
    .filter((name) => name.endsWith(".txt"))
    .sort()
    .slice(0, -KEPT_FILES);
  await Promise.all(oldest.map((name) => rm(join(folder, name), { force: true })));
  return path;
}

async function shorten(text: string, context: Pick<ToolContext, "workspace">): Promise<string> {
  const rest = await keep(text, context).then(
    (path) => `Use read or grep on ${path} to see them.`,
    (error) => `They could not be saved: ${describeError(error)}`,
  );
  // Neither cut may leave half a character.
  const head = headOf(text, HEAD_LENGTH);
  const tail = text.slice(-TAIL_LENGTH).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n\n[${text.length - head.length - tail.length} characters were left out. ${rest}]\n\n${tail}`;
}

/** Where `shorten` puts its note, whatever that says. */
const NOTE = new RegExp(
  `^(.{${HEAD_LENGTH - 1},${HEAD_LENGTH}})\\n\\n\\[[^\\n]*\\]\\n\\n(?=.{${TAIL_LENGTH - 1}})`,
  "s",
);

/** The note names a file, which is another one each time. */
export const withoutCapNote = (text: string): string => text.replace(NOTE, "$1\n");

export function capOutput(
  result: ToolResult,
  context: Pick<ToolContext, "workspace">,
): ToolResult | Promise<ToolResult> {
  let images = 0;
  const content = result.content.map((part) =>
    part.type === "image" ? checkImage(part, images++) : { ...part, text: part.text.toWellFormed() },
  );
  const text = textOf(content);
  if (text.length <= MAX_OUTPUT_LENGTH) return { ...result, content };
  return shorten(text, context).then((short) => ({
    ...result,
    content: [{ type: "text", text: short }, ...content.filter((part) => part.type === "image")],
  }));
}
