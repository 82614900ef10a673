// What the `ab` that watches a host's project and its hooks in that host tell each other, in a folder of the run's.
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { leaveReport, takeReports } from "../../sandbox/guard/reports.ts";
import { inspect, readSmallFile, stampOf } from "../../sandbox/paths.ts";
import { unlessGone } from "../../sandbox/processes.ts";
import { sha256 } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";

const MAX_KNOWN_BYTES = 1024 * 1024;

/** Holds a link to each secret file that has appeared since the start. */
export const secretsFolder = (folder: string): string => join(folder, "secrets");

export function linkSecrets(folder: string, paths: string[]): void {
  const wanted = new Map(paths.map((path) => [sha256(path), path]));
  const links = secretsFolder(folder);
  for (const name of readdirSync(links)) if (!wanted.delete(name)) rmSync(join(links, name));
  for (const [name, path] of wanted) symlinkSync(path, join(links, name));
}

export const newSecrets = (folder: string): string[] =>
  readdirSync(secretsFolder(folder))
    .flatMap((name) => unlessGone(() => readlinkSync(join(secretsFolder(folder), name))) ?? [])
    .filter(inspect);

const knownFile = (folder: string, content: string | Buffer): string =>
  join(folder, "known", sha256(content));

/** Notes what the model writes to a secret file. That is no secret from it, until the user fills the file in. */
export const noteKnown = (folder: string, content: string): void =>
  writePrivateFile(knownFile(folder, content), "");

export function isKnown(folder: string, path: string): boolean {
  const content = readSmallFile(path, MAX_KNOWN_BYTES);
  return content !== undefined && existsSync(knownFile(folder, content));
}

/** For the model, which hears it with its next call. */
export const leaveNote = (folder: string, text: string): void => leaveReport(join(folder, "notes"), text);

export const takeNotes = (folder: string): string[] => takeReports(join(folder, "notes"));

const writesFile = (folder: string): string => join(folder, "writes.jsonl");

/** The files that the host's own tools were allowed to write, each with the stamp that it was left with, once that is known. */
function writesIn(folder: string): Map<string, string | null> {
  const file = writesFile(folder);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return new Map(lines.map((line) => JSON.parse(line)));
}

export function noteWrite(folder: string, path: string, stamp?: string): void {
  appendFileSync(writesFile(folder), `${JSON.stringify([path, stamp])}\n`);
}

/** Before a command. The user may have refused a write, and the command must not make that file in its name. */
export function closeWrites(folder: string): void {
  for (const [path, stamp] of writesIn(folder)) if (!stamp) noteWrite(folder, path, stampOf(inspect(path)));
}

/** Whether a file is as one of the host's tools left it, or a folder holds such a file. */
export function isWritten(folder: string, path: string): boolean {
  return [...writesIn(folder)].some(([file, stamp]) => {
    const stats = inspect(file);
    return isWithin(path, file) && (!stamp || (stampOf(stats) === stamp && (path === file || !!stats)));
  });
}
