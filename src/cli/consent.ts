// Running a bundle runs its code, so a person first sees what is new since they last agreed.

import { readFileSync, readSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../bundle/files.ts";
import { type Capability, footprint } from "../bundle/footprint.ts";
import { whereFrom } from "../bundle/open.ts";
import { reachedCode } from "../bundle/reached-code.ts";
import { holdersOf, placeOfBundle, recordHolder } from "../bundle/remote/holders.ts";
import type { Origin, ResolvedBundle } from "../bundle/types.ts";
import { abHome } from "../system/environment.ts";
import { sha256 } from "../system/ids.ts";
import { writePrivateFile } from "../system/private-files.ts";
import { Failure } from "../wire/failure.ts";
import { printable, showLineFeeds } from "../wire/text.ts";
import type { Flags } from "./flags.ts";
import { isTerminal, painter, tell } from "./output.ts";
import type { StoreValues } from "./stored.ts";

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
  /** Of all of a fetched bundle. */
  digest?: string;
}

export interface ConsentOptions {
  trust?: boolean;
  /** The flags that name the store, if the bundle is to use it. */
  stored?: StoreValues;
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
  const agreement = {
    capabilities: agreed.map(({ digest }) => digest),
    code: digestCode(resolved),
    digest: resolved.origin?.digest,
  };
  const record: Agreements = {
    version: 2,
    places: { ...readAgreements(resolved), [placeOfBundle(resolved)]: agreement },
  };
  writePrivateFile(recordPath(resolved), JSON.stringify(record));
}

export const capabilityLine = ({ verb, text }: Capability): string =>
  `  ${verb.padEnd(8)} ${showLineFeeds(printable(text))}`;

/**
 * Returns once the bundle may run, and throws the `Failure` `CONSENT_REFUSED` if the user says no.
 * Without a terminal, naming the bundle counts as consent: the list goes to stderr, and no answer is recorded.
 */
export async function askConsent(resolved: ResolvedBundle, options: ConsentOptions = {}): Promise<void> {
  // Whoever starts a compiled agent has already let it do anything.
  const isTrusted = options.trust || resolved.source === process.execPath;
  const agree = (holder?: string): void => (isTrusted ? undefined : ask(resolved, options, holder));
  if (resolved.origin && options.stored) {
    await (await import("./stored-holder.ts")).claimId(resolved, options.stored, agree);
  } else agree();
  recordHolder(resolved);
}

function ask(
  resolved: ResolvedBundle,
  { isEditing, mustNotWait }: ConsentOptions,
  storedHolder?: string,
): void {
  const { origin } = resolved;
  const place = placeOfBundle(resolved);
  const places = readAgreements(resolved);
  const agreed = places[place];
  const holders = [...(origin ? holdersOf(resolved) : []), ...Object.keys(places)];
  const formerPlace = (holders.includes(place) ? undefined : holders.at(-1)) ?? storedHolder;
  const canAsk = (): boolean => isTerminal(0) && isTerminal(2);
  if (origin && !canAsk()) checkUnattended(resolved.key, origin, formerPlace);

  const known = new Set(agreed?.capabilities);
  const fresh = footprint(resolved).filter(({ digest }) => !known.has(digest));
  if (agreed && isEditing && fresh.length === 0) return;
  if (agreed) fresh.push(...changedCode(resolved, agreed, fresh));
  // A prompt or a skill steers the agent as code does, and nobody here has read a fetched one.
  const isUnseen = origin !== undefined && origin.digest !== agreed?.digest;
  if (fresh.length === 0 && !formerPlace && !isUnseen) {
    // Noted even so, in order to notice another bundle that takes this id.
    if (!agreed && canAsk()) recordConsent(resolved);
    return;
  }

  const paint = painter(2);
  if (formerPlace) {
    const notice = `The id "${resolved.key}" last came from ${formerPlace}.`;
    tell(paint("yellow", printable(`${notice} This bundle would share its memories and sessions.`)));
  }
  if (isUnseen && canAsk()) {
    const state = agreed ? "has changed since you agreed to it" : "is new here";
    tell(printable(`${origin.source} ${state}. To keep to this version, name it as\n  ${origin.pinned}`));
  }
  if (fresh.length > 0) {
    const heading = `The bundle at ${printable(whereFrom(resolved))}${agreed ? " now also" : ""}`;
    tell([paint("bold", heading), ...fresh.map(capabilityLine)].join("\n"));
  }
  if (!canAsk()) return;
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

/** A tag, a branch or a plain URL names no content: its owner can change that at any time. */
function checkUnattended(key: string, { address, pinned }: Origin, holder: string | undefined): void {
  if (address !== pinned) {
    const hint = `Pass --trust, or pin it: ${pinned}`;
    throw new Failure("CONSENT_REFUSED", `${address} can change, and there is no terminal to ask on`, {
      hint,
    });
  }
  if (holder) {
    const hint = "With --trust it runs, and shares that bundle's memories, sessions and logins.";
    throw new Failure("CONSENT_REFUSED", `${address} claims the id "${key}", which ${holder} holds`, {
      hint,
    });
  }
}

/** Reads the terminal directly, so that no stream is left holding the input that the chat reads next. */
export function confirm(question: string): boolean {
  tell(question, " ");
  const buffer = Buffer.alloc(4096);
  const answer = buffer.toString("utf8", 0, readSync(0, buffer));
  // Ctrl-D ends the answer, but not the line.
  if (!answer.endsWith("\n")) tell("");
  return /^y(es)?$/i.test(answer.trim());
}
