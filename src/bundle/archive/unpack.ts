// Unpacks an archive under AB_HOME. Nothing is used until every file has matched the archive's list.

import {
  closeSync,
  createReadStream,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { Check } from "@sinclair/typebox/value";
import { createTarDecoder, type ParsedTarEntry } from "modern-tar";
import { temporary } from "../../system/children.ts";
import { abHome } from "../../system/environment.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { isExecutableMode, modeOf } from "../read/contents.ts";
import { digestOf, isPortablePath, PACK_LIST, PACK_VERSION, PackList } from "./format.ts";

/** Room for the list, and for tar's headers and padding, beside the files themselves. */
const LIST_BYTES = 64 * 1024 * 1024;
export const ARCHIVE_BYTES = LIMITS.bundleBytes + LIST_BYTES + LIMITS.bundleFiles * 2048;
const DAY_MS = 86_400_000;
const UNUSED_DAYS = 30;
const TOO_LARGE = `it unpacks to more than the limit of ${mebibytes(LIMITS.bundleBytes)}`;

const cacheFolder = (): string => join(abHome(process.env), "bundles");

/** Lends `work` a private folder beside the unpacked archives. It is removed however the work or `ab` ends. */
export async function inDraft<T>(work: (draft: string) => Promise<T>): Promise<T> {
  const draft = join(cacheFolder(), newId("draft"));
  const remove = temporary(draft);
  try {
    makePrivateFolder(draft);
    return await work(draft);
  } finally {
    remove();
  }
}

/** The folder of an archive that was unpacked earlier, if it is as it was. */
export function findUnpacked(digest: string): string | undefined {
  const folder = join(cacheFolder(), digest);
  return isIntact(folder) ? keepInUse(folder) : undefined;
}

/**
 * Gives the folder that holds the archive's files. Throws the `Failure` `ARCHIVE_INVALID`.
 * `known` is the digest of a file that nobody else can change.
 */
export async function unpack(archive: string, name = archive, known?: string): Promise<string> {
  const start = await Bun.file(archive).slice(0, 2).bytes();
  if (start[0] !== 0x1f || start[1] !== 0x8b) {
    if (known) throw new Failure("ARCHIVE_INVALID", `${name} is not an archive from \`ab pack\``);
    const hint = `Name the bundle's folder, such as ${dirname(archive)}, or a .tgz from \`ab pack\`.`;
    throw new Failure("ARCHIVE_INVALID", `${archive} is neither a folder nor an archive`, { hint });
  }
  try {
    if (statSync(archive).size > ARCHIVE_BYTES) throw new Error(TOO_LARGE);
    const digest = known ?? digestOf(archive);
    return (
      findUnpacked(digest) ??
      (await inDraft(async (draft) => {
        verify(draft, await extract(archive, draft));
        if (!known && digestOf(archive) !== digest) throw new Error("it changed while it was being read");
        // Another process may have got there first, and be running from it.
        return findUnpacked(digest) ?? install(draft, join(cacheFolder(), digest));
      }))
    );
  } catch (cause) {
    throw new Failure("ARCHIVE_INVALID", `${name} cannot be used: ${describeError(cause)}`, { cause });
  }
}

function install(draft: string, folder: string): string {
  // What the bundle's code wrote there may be the only copy.
  if (existsSync(folder)) renameSync(folder, `${folder}.${newId("changed", 6)}`);
  moveInto(draft, folder);
  keepInUse(folder);
  prune(cacheFolder());
  return folder;
}

/** The paths that the archive in `folder` came with. */
export const packedPaths = (folder: string): Set<string> =>
  new Set(readList(join(folder, PACK_LIST)).files.map(({ path }) => path));

/** A folder's time says when a process last ran from it. */
function keepInUse(folder: string): string {
  const touch = (): Promise<unknown> =>
    Promise.allSettled([Promise.try(utimesSync, folder, new Date(), new Date())]);
  void touch();
  setInterval(touch, DAY_MS).unref();
  return folder;
}

/** Deletes the copies that have long been unused, and hold nothing that their archives do not. */
function prune(cache: string): void {
  for (const name of readdirSync(cache)) {
    const folder = join(cache, name);
    try {
      if (Date.now() - statSync(folder).mtimeMs < UNUSED_DAYS * DAY_MS) continue;
      const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
        (entry) => !entry.isDirectory(),
      );
      verify(folder, new Set(files.map((entry) => relative(folder, join(entry.parentPath, entry.name)))));
      rmSync(folder, { recursive: true });
    } catch {
      // It has changed, and stays; or another process has deleted it.
    }
  }
}

function moveInto(draft: string, folder: string): void {
  try {
    renameSync(draft, folder);
  } catch (error) {
    if (!isIntact(folder)) throw error;
  }
}

/** Whether a folder from an earlier run still holds what its archive did. */
function isIntact(folder: string): boolean {
  try {
    verify(folder);
    return true;
  } catch {
    return false;
  }
}

/** Checks each listed file and, just after unpacking, that the list names exactly those `extracted`. */
function verify(folder: string, extracted?: Set<string>): void {
  const unlisted = extracted?.difference(new Set([PACK_LIST]));
  for (const { path, sha256, executable } of readList(join(folder, PACK_LIST)).files) {
    if (unlisted && !unlisted.delete(path)) throw new Error(`${path} is missing from it`);
    const file = join(folder, path);
    const isExecutable = process.platform === "win32" ? executable : isExecutableMode(statSync(file).mode);
    if (isExecutable !== executable || digestOf(file) !== sha256) {
      throw new Error(`${path} was altered after packing`);
    }
  }
  const [added] = unlisted ?? [];
  if (added) throw new Error(`${added} was added after packing`);
}

function readList(path: string): PackList {
  if (!existsSync(path)) throw new Error(`it has no ${PACK_LIST}, so \`ab pack\` did not make it`);
  if (statSync(path).size > LIST_BYTES) throw new Error(`its ${PACK_LIST} is too large`);
  const list = JSON.parse(readFileSync(path, "utf8"));
  if (list?.version > PACK_VERSION) throw new Error(`its format, version ${list.version}, needs a newer ab`);
  if (!Check(PackList, list)) throw new Error(`its ${PACK_LIST} is damaged`);
  return list;
}

/** Writes only regular files, and only new ones, so no entry can reach outside `folder`. Gives their paths. */
async function extract(archive: string, folder: string): Promise<Set<string>> {
  const paths = new Set<string>();
  let bytes = 0;
  for await (const { header, body } of readEntries(archive)) {
    const path = header.name.replace(/^\.\/|(?<=.)\/$/g, "");
    if (header.type === "directory" && (path === "" || isPortablePath(path))) continue;
    if (!isPortablePath(path)) throw new Error(`the path "${header.name}" escapes the bundle`);
    if (header.type !== "file") throw new Error(`${path} is a ${header.type}, and only files are unpacked`);
    if (paths.has(path)) throw new Error(`${path} is in it twice`);
    if (path.split("/").length > LIMITS.depth + 1) throw new Error(`it is over ${LIMITS.depth} folders deep`);
    if (paths.size > LIMITS.bundleFiles) throw new Error(`it has more than ${LIMITS.bundleFiles} files`);
    bytes += header.size;
    if (bytes > LIMITS.bundleBytes + (path === PACK_LIST ? LIST_BYTES : 0)) throw new Error(TOO_LARGE);
    paths.add(path);

    mkdirSync(dirname(join(folder, path)), { recursive: true });
    const descriptor = openSync(join(folder, path), "wx", modeOf(isExecutableMode(header.mode ?? 0)));
    try {
      for await (const chunk of body) writeFileSync(descriptor, chunk);
    } finally {
      closeSync(descriptor);
    }
  }
  return paths;
}

/** node:zlib inflates only as fast as it is read, so a small file cannot fill the memory. */
function readEntries(archive: string): ReadableStream<ParsedTarEntry> {
  async function* inflate(): AsyncGenerator<Uint8Array> {
    const gunzip = createGunzip({ chunkSize: 256 * 1024 });
    const input = createReadStream(archive).on("error", (error) => gunzip.destroy(error));
    let bytes = 0;
    try {
      for await (const chunk of input.pipe(gunzip)) {
        bytes += chunk.length;
        if (bytes > ARCHIVE_BYTES) break;
        yield chunk;
      }
    } catch (cause) {
      throw new Error(`it is damaged (${describeError(cause)})`, { cause });
    } finally {
      input.destroy();
    }
    if (bytes > ARCHIVE_BYTES) throw new Error(TOO_LARGE);
  }
  const tar = Readable.toWeb(Readable.from(inflate())) as unknown as ReadableStream<Uint8Array>;
  return tar.pipeThrough(createTarDecoder({ strict: true }));
}
