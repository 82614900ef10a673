// Where a path from the model leads, whether a tool may go there, and at what risk.
import { basename, relative, resolve, sep } from "node:path";
import { isWithin } from "../../../bundle/files.ts";
import { parseRule, stopsSubject } from "../../../bundle/rules.ts";
import { isEnvFile, isProtected, type Zone, zoneOf } from "../../../sandbox/layout.ts";
import { realPath } from "../../../sandbox/paths.ts";
import type { Layout, Workspace } from "../../../sandbox/types.ts";
import { Failure } from "../../../wire/failure.ts";
import type { Assessment } from "../../tool.ts";

export type Intent = "read" | "write";

export interface Place {
  /** Absolute, with links left as they are. */
  written: string;
  real: string;
  /** Relative to the workspace if it lies there. */
  shown: string;
  zone: Zone;
}

export type Reached = Place & { assessment: Assessment; layout: Layout };

export function showPath(root: string, path: string): string {
  return isWithin(root, path) ? relative(root, path).replaceAll(sep, "/") || "." : path;
}

/** `src/lib/*.ts` is the pattern `*.ts` in the folder `src/lib`. */
export function splitGlob(pattern: string): { folder: string; files: string } {
  const wildcard = pattern.search(/[*?[{\\]/);
  const cut = pattern.lastIndexOf("/", wildcard < 0 ? pattern.length : wildcard) + 1;
  return { folder: pattern.slice(0, cut) || ".", files: pattern.slice(cut) || "**" };
}

export function locate(layout: Layout, path: string): Place {
  const written = resolve(layout.root, path);
  const real = realPath(written);
  return { written, real, shown: showPath(layout.root, real), zone: zoneOf(layout, real) };
}

export const mayHoldSecrets = ({ written, real }: Place): boolean =>
  [written, real].some((path) => isEnvFile(basename(path)));

/** A test for the real paths whose text these deny and ask rules keep from the model. */
export function keptFromReading(root: string, stops: string[]): (path: string) => boolean {
  const rules = stops
    .map(parseRule)
    .flatMap((rule) => ("patterns" in rule && ["read", "grep"].includes(rule.tool) ? [rule] : []));
  return (path) => rules.some((rule) => stopsSubject(rule, showPath(root, path)) || stopsSubject(rule, path));
}

export function assessPlace(layout: Layout, place: Place, intent: Intent): Assessment {
  const ends = [place.written, place.real];
  // A rule cannot start or end with a space, and without it would name another file.
  const subject = place.shown === place.shown.trim() ? place.shown : JSON.stringify(place.shown);
  const names = {
    subjects: [subject],
    aliases: [place.shown, showPath(layout.root, place.written), ...ends],
  };
  if (mayHoldSecrets(place)) {
    return { ...names, risk: "high", reason: `${place.shown} may hold secrets` };
  }
  if (intent === "read") {
    const isSkill =
      place.zone === "skills" || layout.skillsInWorkspace.some((folder) => isWithin(folder, place.real));
    return { ...names, risk: isSkill ? "none" : "low" };
  }
  if (!ends.some((path) => isProtected(layout, path))) return { ...names, risk: "medium" };
  return { ...names, risk: "high", reason: `${place.shown} is protected: it runs or grants rights later` };
}

function refusal({ zone }: Place, intent: Intent, root: string): string | undefined {
  if (zone === "outside" || zone === "hidden") return `is not part of the workspace, ${root}`;
  return intent === "write" && zone !== "workspace" ? "can only be read" : undefined;
}

/** Where each call's path led when the call was assessed. */
const assessed = new WeakMap<object, string>();

/** Fails if the path is out of bounds, or if it has come to lead elsewhere while the call awaited approval. */
export function reach(workspace: Workspace, input: object, path: string, intent: Intent): Reached {
  // `~` is not the home folder here, and a folder of that name would be a trap for whoever deletes it.
  if (/^~($|\/)|\0/.test(path)) throw new Failure("PATH", `${path} is not a path in the workspace.`);
  workspace.enter();
  const layout = workspace.layout();
  const place = locate(layout, path);
  const problem = refusal(place, intent, layout.root);
  if (problem) throw new Failure("PATH", `${path} ${problem}.`);
  if ((assessed.get(input) ?? place.real) !== place.real) {
    throw new Failure("PATH_CHANGED", `${path} no longer leads to the file that was approved.`);
  }
  assessed.set(input, place.real);
  const writes = intent === "write" ? [place.real] : undefined;
  return { ...place, layout, assessment: { ...assessPlace(layout, place, intent), writes } };
}
