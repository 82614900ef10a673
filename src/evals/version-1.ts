// A recording of version 1 has digests of whole results, in the words of ab 0.1.0, and names only the tools on offer.
import { dirname, join } from "node:path";
import type { ResolvedBundle } from "../bundle/types.ts";
import { withoutCapNote } from "../tools/output-cap.ts";
import { builtinOf } from "../wire/tools/builtin-tools.ts";
import { hasRemark, skillOf } from "./substance.ts";
import type { RecordedCall } from "./transcript.ts";

/** The built-in tools that there were. This is part of the format, and never changes. */
export const TOOLS_OF_VERSION_1 =
  "read write edit glob grep bash fetch skill remember recall forget ask task search_catalogue".split(" ");

/** The result that such a recording would have had for this substance. Undefined where that cannot be told. */
export function wordedAsInVersion1(
  { tool, args, result }: RecordedCall,
  substance: string,
  bundle: ResolvedBundle,
): string | undefined {
  const shape = builtinOf(tool)?.result;
  if (shape === "confirmation" || withoutCapNote(result) !== result) return undefined;
  if (!shape || shape === "answer") return substance;
  const skill = shape === "skill" && skillOf(bundle, args);
  if (skill) {
    const folder = dirname(join(bundle.root, skill.file));
    return `The skill "${skill.name}". Its relative paths start from ${folder}\n\n${substance}`;
  }
  if (!hasRemark(result)) return substance;
  if (shape === "matches") return substance === "" ? "[Nothing matches.]" : undefined;
  if (substance === "") return Object(args).offset ? undefined : "[The file is empty.]";
  const last = /^(\d+)\t/.exec(substance.slice(substance.lastIndexOf("\n") + 1))?.[1];
  return last && `${substance}\n[There is more: read on with offset ${Number(last) + 1}.]`;
}
