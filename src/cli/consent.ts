// Running a bundle runs its code, so a person first sees what is new since they last agreed.
import { readFileSync, readSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { type Capability, footprint } from "../bundle/footprint.ts";
import { reachedCode } from "../bundle/reached-code.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { abHome } from "../system/environment.ts";
import { sha256 } from "../system/ids.ts";
import { writePrivateFile } from "../system/private-files.ts";
import { Failure } from "../wire/failure.ts";
import { printable } from "../wire/text.ts";
import type { Flags } from "./flags.ts";
import { isTerminal, painter, tell } from "./output.ts";

export const TRUST_FLAG = {
  trust: { type: "boolean", description: "Run the bundle without first asking about what it can do" },
} as const satisfies Flags;

/** Kept for each bundle key. Agreeing to one folder or archive says nothing of another with the same id. */
interface Agreements {
  version: 2;
  /** By the bundle's source. */
  places: Record<string, Agreement>;
}

interface Agreement {
  /** The digests of the capabilities. */
  capabilities: string[];
  /** The digest of each file of code. */
  code: Record<string, string>;
}

export interface ConsentOptions {
  trust?: boolean;
  /** For an author at work, whose every saved change runs anyway: only new capabilities are asked about. */
  isEditing?: boolean;
  /** For a server that is running, which a question would hold up: what would be asked about is refused. */
  mustNotWait?: boolean;
}

const recordPath = ({ key }: ResolvedBundle): string =>
  join(abHome(process.env), "consent", `${sha256(key)}.json`);

function readAgreements(resolved: ResolvedBundle): Agreements["places"] {
  try {
    const { version, places }: Agreements = JSON.parse(readFileSync(recordPath(resolved), "utf8"));
    return version === 2 ? { ...places } : {};
  } catch {
    // Without a record that can be read, the user is asked again.
    return {};
  }
}

function digestCode(resolved: ResolvedBundle): Agreement["code"] {
  const own = [...reachedCode(resolved, resolved.root).files].filter((file) => isWithin(resolved.root, file));
  return Object.fromEntries(own.map((file) => [relative(resolved.root, file), sha256(readFileSync(file))]));
}

/** The code that differs from what was agreed to, but for the files that are listed as new anyway. */
function changedCode(resolved: ResolvedBundle, agreed: Agreement, fresh: Capability[]): Capability[] {
  return Object.entries(digestCode(resolved))
    .filter(([file, digest]) => agreed.code[file] !== digest && !fresh.some(({ text }) => text === file))
    .map(([file, digest]) => ({
      verb: "runs",
      text: agreed.code[file] ? `${file}, which has changed` : file,
      digest,
    }));
}

export function recordConsent(resolved: ResolvedBundle, agreed: Capability[] = footprint(resolved)): void {
  const agreement = { capabilities: agreed.map(({ digest }) => digest), code: digestCode(resolved) };
  const record: Agreements = {
    version: 2,
    places: { ...readAgreements(resolved), [resolved.source]: agreement },
  };
  writePrivateFile(recordPath(resolved), JSON.stringify(record));
}

export const capabilityLine = ({ verb, text }: Capability): string =>
  `  ${verb.padEnd(8)} ${printable(text).replaceAll("\n", "␊")}`;

/**
 * Returns once the bundle may run, and throws the `Failure` `CONSENT_REFUSED` if the user says no.
 * Without a terminal, naming the bundle is the consent: the list goes to stderr, and nothing is recorded.
 */
export async function askConsent(
  resolved: ResolvedBundle,
  { trust, isEditing, mustNotWait }: ConsentOptions = {},
): Promise<void> {
  if (trust) return;
  const places = readAgreements(resolved);
  const agreed = places[resolved.source];
  const known = new Set(agreed?.capabilities);
  const fresh = footprint(resolved).filter(({ digest }) => !known.has(digest));
  if (agreed && isEditing && fresh.length === 0) return;
  if (agreed) fresh.push(...changedCode(resolved, agreed, fresh));
  const formerPlace = agreed ? undefined : Object.keys(places).at(-1);
  if (agreed && fresh.length === 0) return;
  const canAsk = isTerminal(0) && isTerminal(2);

  if (fresh.length === 0 && !formerPlace) {
    // Noted even so, in order to notice another bundle that takes this id.
    if (canAsk) recordConsent(resolved);
    return;
  }
  const paint = painter(2);
  if (formerPlace) {
    const notice = `The id "${resolved.key}" last came from ${formerPlace}.`;
    tell(paint("yellow", printable(`${notice} This bundle would share its memories and sessions.`)));
  }
  if (fresh.length > 0) {
    const heading = `The bundle at ${printable(resolved.source)}${agreed ? " now also" : ""}`;
    tell([paint("bold", heading), ...fresh.map(capabilityLine)].join("\n"));
  }
  if (!canAsk) return;
  if (mustNotWait) {
    const hint = "Start the server again to be asked. With --trust, a reload needs no consent.";
    throw new Failure("CONSENT_REFUSED", "it needs your consent", { hint });
  }
  if (!confirm("Run it? [y/N]")) {
    const hint = "`ab inspect` shows a bundle without running it.";
    throw new Failure("CONSENT_REFUSED", "the bundle was not run", { hint });
  }
  recordConsent(resolved);
}

/** Reads the terminal directly, so that no stream is left holding the input that the chat reads next. */
export function confirm(question: string): boolean {
  tell(question);
  const buffer = Buffer.alloc(4096);
  return /^y(es)?$/i.test(buffer.toString("utf8", 0, readSync(0, buffer)).trim());
}
