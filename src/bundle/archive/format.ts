// The archive format: a gzipped tar of regular files, with a list of their digests beside them.
import { type Static, Type } from "@sinclair/typebox";
import { readChunks } from "../read/contents.ts";

export const PACK_LIST = "ab-pack.json";
export const PACK_VERSION = 1;

export const PackList = Type.Object({
  version: Type.Literal(PACK_VERSION),
  files: Type.Array(Type.Object({ path: Type.String(), sha256: Type.String(), executable: Type.Boolean() })),
});

export type PackList = Static<typeof PackList>;

export function digestOf(path: string): string {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const chunk of readChunks(path)) hasher.update(chunk);
  return hasher.digest("hex");
}

/** Whether a path stays inside the folder that it is unpacked into, on every system. */
export function isPortablePath(path: string): boolean {
  return !/^[a-z]:|[\\\p{Cc}]/iu.test(path) && path.split("/").every((name) => !/^\.{0,2}$/.test(name));
}
