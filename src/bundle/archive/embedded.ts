// An executable that is an agent: `ab`, then an archive, then a trailer that says where the archive lies.
// No byte of `ab` changes, so the signature that macOS checks as it maps the program's pages still holds.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { Failure } from "../../wire/failure.ts";

/** The trailer is the archive's SHA-256, its offset and its size, and then this, whose last byte is the version. */
const MAGIC = Buffer.from("\0agent-bundle\0\0\x01");
const TRAILER_BYTES = 48 + MAGIC.length;

export interface Embedded {
  offset: number;
  size: number;
  sha256: string;
}

/** With padding before it, since a tool that signs for Windows would otherwise add some after it. */
export function trailerFor({ offset, size, sha256 }: Embedded): Buffer {
  const trailer = Buffer.concat([Buffer.from(sha256, "hex"), Buffer.alloc(16), MAGIC]);
  trailer.writeBigUInt64LE(BigInt(offset), 32);
  trailer.writeBigUInt64LE(BigInt(size), 40);
  return Buffer.concat([Buffer.alloc((8 - ((offset + size) % 8)) % 8), trailer]);
}

/** Undefined for any other file, and for one that cannot be read. */
export function findEmbedded(path: string): Embedded | undefined {
  const trailer = readTrailer(path);
  if (!trailer) return undefined;
  if (trailer.at(-1) !== MAGIC.at(-1)) throw new Failure("ARCHIVE_INVALID", `${path} needs a newer ab`);
  return {
    sha256: trailer.toString("hex", 0, 32),
    offset: Number(trailer.readBigUInt64LE(32)),
    size: Number(trailer.readBigUInt64LE(40)),
  };
}

type Read = (position: number, length: number) => Buffer;

function readTrailer(path: string): Buffer | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(path, "r");
  } catch {
    return undefined;
  }
  const read: Read = (position, length) => {
    const bytes = Buffer.alloc(length);
    if (position >= 0) readSync(descriptor, bytes, 0, length, position);
    return bytes;
  };
  try {
    return [fstatSync(descriptor).size, signatureOffset(read)]
      .map((end) => read(end - TRAILER_BYTES, TRAILER_BYTES))
      .find((trailer) => trailer.subarray(48, -1).equals(MAGIC.subarray(0, -1)));
  } finally {
    closeSync(descriptor);
  }
}

/** Signing for Windows appends a certificate table, which the fifth data directory of a PE32+ header points to. */
function signatureOffset(read: Read): number {
  const start = read(0, 64);
  return start.toString("latin1", 0, 2) === "MZ" ? read(start.readUInt32LE(60) + 168, 4).readUInt32LE() : 0;
}

/** Whether the running program is an agent that `ab compile` wrote. */
export const isCompiledAgent = (): boolean => findEmbedded(process.execPath) !== undefined;
