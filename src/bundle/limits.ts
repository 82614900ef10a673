export const MIB = 1024 * 1024;

/** Each sits above what real bundles bring, and input past it is refused by name. */
export const LIMITS = {
  markdownBytes: 4 * MIB,
  configBytes: MIB,
  /** Of a text file in knowledge/. */
  documentBytes: 32 * MIB,
  /** Of folders, and of values in a configuration file. */
  depth: 64,
  skills: 50_000,
  /** Of all the files of a bundle that is packed, unpacked or copied. */
  bundleBytes: 512 * MIB,
  bundleFiles: 200_000,
} as const;

export const mebibytes = (bytes: number): string => `${Number((bytes / MIB).toFixed(1))} MiB`;
