// Brings the index of a bundle's knowledge up to date. It has a process of its own, since that can take seconds.
import { existsSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { MIB } from "../../../bundle/limits.ts";
import { addToDigest, type Document, listDocuments, readDocument } from "../../../bundle/parts/knowledge.ts";
import { type Passage, SEGMENT_VERSION, writeSegment } from "../../../store/search/segment.ts";
import { makePrivateFolder } from "../../../system/private-files.ts";
import { describeError } from "../../../wire/failure.ts";
import { readPdfPages, wasStopped } from "../files/documents.ts";
import { htmlToText } from "../web/html-text.ts";
import { cutPassages } from "./passages.ts";

const SEGMENT_BYTES = 4 * MIB;
const MAX_SEGMENT_BYTES = 6 * MIB;
/** Another process may have written a segment that it has not opened yet. */
const GRACE_MS = 60 * 60_000;

/** A file's own name and size decide whether a group ends with it, so that an edit changes few groups. */
function grouped(documents: Document[]): Document[][] {
  const groups: Document[][] = [[]];
  let bytes = 0;
  for (const document of documents) {
    groups.at(-1)?.push(document);
    bytes += document.size;
    if (Bun.hash.xxHash32(document.file) % SEGMENT_BYTES >= document.size && bytes < MAX_SEGMENT_BYTES)
      continue;
    groups.push([]);
    bytes = 0;
  }
  return groups.filter((group) => group.length > 0);
}

async function pdfPassages({ file, source, size }: Document): Promise<Passage[]> {
  await using handle = await open(source);
  const pages = await readPdfPages(file, { fd: handle.fd, size });
  if (!pages.some(Boolean)) throw new Error("it holds no text, and may be a scan");
  return pages.flatMap((page, index) =>
    cutPassages(file, page).map((cut) => ({ ...cut, file, place: `page ${index + 1}` })),
  );
}

/** Only its headings start with `#`: any other such line is indented. No document holds a NUL. */
const pageText = (html: string): string => htmlToText(html, "\0").replace(/^#/gm, " #").replaceAll("\0", "#");

async function passagesOf(document: Document): Promise<Passage[]> {
  const { file } = document;
  const reading = readDocument(document);
  if ("problem" in reading) throw new Error(reading.problem);
  if ("isPdf" in reading) return pdfPassages(document);
  if (!/\.html?$/i.test(file)) return cutPassages(file, reading.text).map((cut) => ({ ...cut, file }));
  // The lines of a page's text are not the file's.
  return cutPassages(file, pageText(reading.text)).map((cut) => ({ ...cut, file, place: "" }));
}

/** Such as a process that could not be started. */
const isSystemError = (error: unknown): boolean => error instanceof Error && "errno" in error;

/** Gives where it was written. If another try could read more, that is not the path which the next run looks for. */
async function indexGroup(path: string, documents: Document[]): Promise<string> {
  let written = path;
  const passages: Passage[][] = [];
  const problems: string[] = [];
  for (const document of documents) {
    try {
      passages.push(await passagesOf(document));
    } catch (error) {
      problems.push(`${document.file} is not searched: ${describeError(error)}`);
      if (wasStopped(error) || isSystemError(error)) written = `${path}.partial`;
    }
  }
  writeSegment(written, passages.flat(), problems);
  // Left to itself, the heap grows to several segments.
  Bun.gc(true);
  return written;
}

/** Gives the paths of the segments. Each is named by a digest of its documents, so none can be stale. */
export async function updateIndex(root: string, cache: string): Promise<string[]> {
  makePrivateFolder(cache);
  const paths: string[] = [];
  for (const documents of grouped(listDocuments(root))) {
    const hasher = new Bun.CryptoHasher("sha256");
    for (const document of documents) addToDigest(hasher, document);
    const path = join(cache, `${hasher.digest("hex")}.v${SEGMENT_VERSION}`);
    const isIndexed = existsSync(path);
    if (isIndexed) utimesSync(path, new Date(), new Date());
    paths.push(isIndexed ? path : await indexGroup(path, documents));
  }
  for (const path of readdirSync(cache).map((name) => join(cache, name))) {
    const usedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - usedAt > GRACE_MS && !paths.includes(path)) rmSync(path, { force: true });
  }
  return paths;
}
