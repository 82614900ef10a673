// An archive that arrives as a stream. It is unpacked only once it is whole and has the digest that was expected.
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { within } from "../../system/waiting.ts";
import { Failure } from "../../wire/failure.ts";
import { LIMITS, mebibytes } from "../limits.ts";
import { findEmbedded } from "./embedded.ts";
import { ARCHIVE_BYTES, findUnpacked, inDraft, unpack } from "./unpack.ts";

const STALL_MS = 60_000;

interface Expected {
  /** For messages. */
  name: string;
  sha256?: string;
  size?: number;
}

export function wrongDigest(name: string, actual: string, expected: string): Failure {
  const hint = "It was changed or damaged, or the digest is another version's. Nothing of it was kept.";
  return new Failure("WRONG_DIGEST", `${name} has the digest ${actual}, not ${expected}`, { hint });
}

/** Gives the folder that holds the files of an archive, or of an agent that `ab compile` wrote. */
export async function openFile(path: string): Promise<string> {
  const embedded = findEmbedded(path);
  if (!embedded) return unpack(path);
  const { offset, size, sha256 } = embedded;
  const name = `the bundle in ${path}`;
  return (
    findUnpacked(sha256) ??
    receive(
      Bun.file(path)
        .slice(offset, offset + size)
        .stream(),
      { name, sha256, size },
    )
  );
}

/** Gives the folder that holds the archive's files. */
export async function receive(
  stream: ReadableStream<Uint8Array> | null,
  expected: Expected,
): Promise<string> {
  const reader = (stream ?? new Blob().stream()).getReader();
  try {
    return await inDraft(async (draft) => {
      const archive = join(draft, "bundle.tgz");
      const digest = await save(() => reader.read(), archive, expected);
      const { name, sha256 = digest } = expected;
      if (digest !== sha256) throw wrongDigest(name, `sha256:${digest}`, `sha256:${sha256}`);
      return unpack(archive, name, digest);
    });
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Gives the digest of what it wrote. */
async function save(
  read: () => Promise<{ value?: Uint8Array }>,
  path: string,
  { name, size = 0 }: Expected,
): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  const descriptor = openSync(path, "wx");
  try {
    for (let bytes = 0; Math.max(size, bytes) <= ARCHIVE_BYTES; ) {
      const chunk = await within(STALL_MS, read());
      if (!chunk || (!chunk.value && bytes < size)) {
        const message = `${name} was cut off after ${bytes}${size ? ` of ${size}` : ""} bytes`;
        throw new Failure("DOWNLOAD_FAILED", message, { hint: "Nothing of it was kept. Try again." });
      }
      if (!chunk.value) return hasher.digest("hex");
      bytes += chunk.value.length;
      hasher.update(chunk.value);
      writeFileSync(descriptor, chunk.value);
    }
  } finally {
    closeSync(descriptor);
  }
  const message = `${name} cannot be used: it is over the limit of ${mebibytes(ARCHIVE_BYTES)} for a download`;
  const hint = `A bundle's files may take ${mebibytes(LIMITS.bundleBytes)} when unpacked.`;
  throw new Failure("BUNDLE_TOO_LARGE", message, { hint });
}
