// The AGENTS.md or CLAUDE.md of the folder that the agent works in, and of those above it in its repository.
import { dirname, join, relative, resolve } from "node:path";
import { ancestors, BUNDLE_FILES, isWithin } from "../../bundle/files.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { inspect, leadsToFile, realPath } from "../../sandbox/paths.ts";
import type { Layout } from "../../sandbox/types.ts";
import { decode, readIfPresent } from "../../tools/builtin/files/files.ts";
import { locate, type Place } from "../../tools/builtin/files/place.ts";
import { describeError } from "../../wire/failure.ts";
import { mentionedFiles, withoutMentions } from "../../wire/mentions.ts";
import { headOf } from "../../wire/text.ts";
import type { Policy } from "../pipeline/policy.ts";
import { whyUnreadable } from "./unasked.ts";

const NAMES = [BUNDLE_FILES.AGENTS_MD, "CLAUDE.md"];
const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** For all files together. The nearest folder's come first. */
const MAX_LENGTH = 64_000;
/** As in Claude Code. */
const MAX_IMPORT_DEPTH = 5;

export interface ProjectInstructions {
  text: string;
  /** Relative to the workspace. */
  files: string[];
  /** What was left out, and why. */
  problems: string[];
}

function refusalOf(path: string, layout: Layout, policy: Policy): string | undefined {
  if (policy.forbids("read")) return "a rule forbids read";
  const place = locate(layout, path);
  // Above the workspace, where `read` does not go, the repository's Markdown is taken and nothing else.
  if (place.zone !== "outside" || !layout.repository || !/\.md$/i.test(place.real)) {
    return whyUnreadable(place, layout, policy);
  }
  const whole = { ...layout, root: layout.repository.top };
  const byOwnRules = whyUnreadable({ ...place, zone: "workspace" }, layout, policy);
  return whyUnreadable(locate(whole, path), whole, policy) ?? byOwnRules;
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
    const refusal = refusalOf(place.written, layout, policy);
    if (refusal) throw new Error(refusal);
    const text = decode(place, readIfPresent(place, MAX_FILE_BYTES) ?? Buffer.alloc(0)).trim();
    return text === bundle.systemPrompt.trim() ? "" : text;
  }

  /** A file, and then those that it names as `@path`. */
  function load(path: string, depth = 0): { name: string; text: string }[] {
    const name = relative(layout.root, path);
    try {
      const place = locate(layout, path);
      if (seen.has(place.real) || !leadsToFile(path)) return [];
      seen.add(place.real);
      const whole = textAt(place);
      const text = headOf(whole, room);
      room -= text.length;
      if (text !== whole)
        problems.push(`${name} is cut short: a project's instructions may have ${MAX_LENGTH} characters`);
      const beside = (target: string): string => resolve(dirname(place.real), target);
      const named =
        depth < MAX_IMPORT_DEPTH ? mentionedFiles(text, (target) => leadsToFile(beside(target))) : [];
      const imported = named.flatMap((target) => load(beside(target), depth + 1));
      if (!withoutMentions(text).trim()) return imported;
      return [{ name, text: text === whole ? text : `${text}\n[Cut short here.]` }, ...imported];
    } catch (error) {
      problems.push(`${name} is left out of the project's instructions: ${describeError(error)}`);
      return [];
    }
  }

  const files = ancestors(layout.root)
    .filter((folder) => isWithin(layout.repository?.top ?? layout.root, folder))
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
