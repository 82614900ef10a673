// From an address to a folder under AB_HOME. The version that each address last gave is cached, so that it works offline.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { abHome } from "../../system/environment.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { isFailure } from "../../wire/failure.ts";
import type { Log } from "../../wire/log.ts";
import { findUnpacked } from "../archive/unpack.ts";
import type { Origin } from "../types.ts";
import { type Address, parseAddress } from "./address.ts";
import type { Version } from "./version.ts";

interface Note {
  version: 1;
  revision?: string;
  /** The archive's SHA-256. */
  digest: string;
}

type Copy = { folder: string; revision?: string };

export async function fetchBundle(text: string, log: Log): Promise<{ folder: string; origin: Origin }> {
  const address = parseAddress(text);
  const { shown, source, pin } = address;
  const cached = readNote(shown);
  const { folder, revision } = pin && cached ? cached : await update(address, cached, log);
  const digest = basename(folder);
  const pinned = pinnedAt(address, pin ?? revision, digest);
  if (folder !== cached?.folder || revision !== cached.revision) {
    const note: Note = { version: 1, revision, digest };
    for (const name of new Set([shown, pinned])) writePrivateFile(notePath(name), JSON.stringify(note));
  }
  return { folder, origin: { address: shown, source, pinned, digest } };
}

async function update(address: Address, cached: Copy | undefined, log: Log): Promise<Copy> {
  let version: Version | undefined;
  try {
    version = await findVersion(address, cached?.revision, log);
  } catch (error) {
    if (!cached || !isFailure(error, "UNREACHABLE")) throw error;
    log("warn", `the last copy of ${address.shown} is used, since ${error.message}`);
  }
  return version ? { folder: await version.download(), revision: version.revision } : (cached as Copy);
}

/** Undefined if the address still stands for the revision that is `known`. */
async function findVersion(
  address: Address,
  known: string | undefined,
  log: Log,
): Promise<Version | undefined> {
  if (address.kind === "web") return (await import("./web.ts")).findOnWeb(address, known);
  const version =
    address.kind === "git"
      ? await (await import("./git.ts")).findInGit(address, log)
      : await (await import("./oci/artifact.ts")).findInRegistry(address);
  return version.revision === known ? undefined : version;
}

/** The address that always stands for this content. */
function pinnedAt(address: Address, revision: string | undefined, digest: string): string {
  if (address.kind === "web") return `${address.source}#sha256=${digest}`;
  if (address.kind === "oci") return `${address.source}@${revision}`;
  return `${address.repository}#${revision}${address.folder && `::${address.folder}`}`;
}

const notePath = (shown: string): string =>
  join(abHome(process.env), "cache", "remote", `${sha256(shown)}.json`);

function readNote(shown: string): Copy | undefined {
  try {
    const { version, revision, digest }: Note = JSON.parse(readFileSync(notePath(shown), "utf8"));
    const folder = version === 1 ? findUnpacked(digest) : undefined;
    return folder ? { folder, revision } : undefined;
  } catch {
    // Without a note that can be read, it is fetched again.
    return undefined;
  }
}
