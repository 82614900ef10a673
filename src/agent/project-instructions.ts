// The AGENTS.md or CLAUDE.md of the folder that the agent works in, and of those above it in its repository.
import { dirname, join, relative, resolve } from "node:path";
import { BUNDLE_FILES, isWithin } from "../bundle/files.ts";
import type { ResolvedBundle } from "../bundle/types.ts";
import { inspect, realPath } from "../sandbox/paths.ts";
import type { Layout } from "../sandbox/types.ts";
import { decode, readIfPresent } from "../tools/builtin/files/files.ts";
import {
  assessPlace,
  keptFromReading,
  locate,
  mayHoldSecrets,
  type Place,
} from "../tools/builtin/files/place.ts";
import { describeError } from "../wire/failure.ts";
import { headOf } from "../wire/text.ts";
import type { Policy } from "./pipeline/policy.ts";

const NAMES = [BUNDLE_FILES.AGENTS_MD, "CLAUDE.md"];
const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** For all files together. The nearest folder's come first. */
const MAX_LENGTH = 64_000;
/** As in Claude Code. */
const MAX_IMPORT_DEPTH = 5;

const IMPORT = /(?<=^|\s)@(\S*[^\s.,;:!?)])/g;
const CODE = /^ *(```|~~~).*?(?:^ *\1|(?!.))|`[^`\n]*`/gms;

export interface ProjectInstructions {
  text: string;
  /** Relative to the workspace. */
  files: string[];
  /** What was left out, and why. */
  problems: string[];
}

function refusalOf(place: Place, layout: Layout, policy: Policy): string | undefined {
  const top = layout.repository?.top ?? layout.root;
  // Above the workspace, where `read` does not go, nothing but Markdown is taken.
  const isAbove = place.zone === "outside" && isWithin(top, place.real) && /\.md$/i.test(place.real);
  if (place.zone !== "workspace" && !isAbove) return "it is not part of the workspace";
  if (mayHoldSecrets(place)) return "it may hold secrets";
  // As no action, it meets only the deny rules. Nobody is asked, so an ask rule keeps it out too.
  const { decision } = policy.decide("read", { ...assessPlace(layout, place, "read"), risk: "none" }, []);
  const { deny, ask } = policy.effective;
  const isKept = [layout.root, top].some((root) =>
    [place.written, place.real].some(keptFromReading(root, [...deny, ...ask])),
  );
  return decision === "deny" || isKept ? "a rule keeps it from being read" : undefined;
}

function* foldersUp({ root, repository }: Layout): Generator<string> {
  for (let folder = root; isWithin(repository?.top ?? root, folder); folder = dirname(folder)) {
    yield folder;
    if (folder === dirname(folder)) return;
  }
}

export function readProjectInstructions(
  layout: Layout,
  bundle: ResolvedBundle,
  policy: Policy,
): ProjectInstructions {
  // The bundle's own is the system prompt already.
  const seen = new Set([realPath(resolve(bundle.source, BUNDLE_FILES.AGENTS_MD))]);
  const problems: string[] = [];
  let room = MAX_LENGTH;

  function textAt(place: Place): string {
    const refusal = refusalOf(place, layout, policy);
    if (refusal) throw new Error(refusal);
    const text = decode(place, readIfPresent(place, MAX_FILE_BYTES) ?? Buffer.alloc(0)).trim();
    return text === bundle.systemPrompt.trim() ? "" : text;
  }

  /** A file, and then those that it names as `@path`. */
  function load(path: string, depth = 0): { name: string; text: string }[] {
    const name = relative(layout.root, path);
    try {
      const place = locate(layout, path);
      if (seen.has(place.real) || !inspect(place.real)?.isFile()) return [];
      seen.add(place.real);
      const whole = textAt(place);
      const text = headOf(whole, room);
      room -= text.length;
      if (text !== whole)
        problems.push(`${name} is cut short: a project's instructions may have ${MAX_LENGTH} characters`);
      const named = depth < MAX_IMPORT_DEPTH ? [...text.replace(CODE, "").matchAll(IMPORT)] : [];
      const imported = named.flatMap(([, target = ""]) =>
        load(resolve(dirname(place.real), target), depth + 1),
      );
      if (!text.replace(IMPORT, "").trim()) return imported;
      return [{ name, text: text === whole ? text : `${text}\n[Cut short here.]` }, ...imported];
    } catch (error) {
      problems.push(`${name} is left out of the project's instructions: ${describeError(error)}`);
      return [];
    }
  }

  const files = [...foldersUp(layout)]
    .flatMap((folder) => NAMES.map((name) => join(folder, name)).find((path) => inspect(path)) ?? [])
    .map((path) => load(path))
    .reverse()
    .flat();
  return {
    text: files.map(({ name, text }) => `<file path=${JSON.stringify(name)}>\n${text}\n</file>`).join("\n\n"),
    files: files.map(({ name }) => name),
    problems,
  };
}
