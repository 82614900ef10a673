// The documents in knowledge/. There may be thousands, so they are read only to be validated or indexed.
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Diagnostic } from "../../wire/diagnostic.ts";
import { describeError } from "../../wire/failure.ts";
import { diagnostic } from "../diagnostics/codes.ts";
import { BUNDLE_FILES, isWithin } from "../files.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { type BundleFile, listFiles } from "../read/contents.ts";
import { readText } from "../read/reader.ts";

const { KNOWLEDGE_DIR } = BUNDLE_FILES;

/** Hidden files, and the images that documents show. */
const NO_DOCUMENT = /(^|\/)\.|(^|\/)(Thumbs\.db|desktop\.ini)$|\.(png|jpe?g|gif|webp|svg|ico)$/i;

export interface Document extends BundleFile {
  /** It is reached through a symlink that leaves the folder, to which nobody has consented. */
  isOutside: boolean;
}

export type Reading = { text: string } | { isPdf: true } | { problem: string };

const knowledgeFolder = (root: string): string => realpathSync(join(root, KNOWLEDGE_DIR));

export function listDocuments(root: string): Document[] {
  const folder = knowledgeFolder(root);
  return listFiles(folder)
    .filter(({ file }) => !NO_DOCUMENT.test(file))
    .map((listed) => ({
      ...listed,
      file: `${KNOWLEDGE_DIR}/${listed.file}`,
      isOutside: !isWithin(folder, listed.source),
    }));
}

export function readDocument({ file, source, size, isOutside }: Document): Reading {
  if (isOutside) return { problem: `a symlink to it leaves ${KNOWLEDGE_DIR}/; copy it in` };
  if (/\.pdf$/i.test(file)) return { isPdf: true };
  if (size > LIMITS.documentBytes) {
    return { problem: `it is larger than ${mebibytes(LIMITS.documentBytes)}; split it` };
  }
  const notText = { problem: "it is not UTF-8 text; save it as UTF-8 text, Markdown or PDF" };
  try {
    const text = readText(source);
    return text.includes("\0") ? notText : { text };
  } catch (error) {
    return error instanceof TypeError ? notText : { problem: describeError(error) };
  }
}

/** Differs whenever what `readDocument` gives does. */
export function addToDigest(hasher: Bun.CryptoHasher, { file, source, size, isOutside }: Document): void {
  hasher.update(JSON.stringify([file, size, isOutside]));
  try {
    if (!isOutside) hasher.update(readFileSync(source));
  } catch {
    // `readDocument` names the cause.
  }
}

export function checkKnowledge(root: string): Diagnostic[] {
  try {
    return listDocuments(root).flatMap((document) => {
      const reading = readDocument(document);
      if (!("problem" in reading)) return [];
      const message = `this file will not be searched: ${reading.problem}`;
      return diagnostic("unsearchable-document", { file: document.file }, message);
    });
  } catch (error) {
    return [diagnostic("unreadable-file", { file: KNOWLEDGE_DIR }, describeError(error))];
  }
}
