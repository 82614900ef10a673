// A host's call of a built-in tool, assessed as `ab` assesses its own.
import { join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { zoneOf } from "../../sandbox/layout.ts";
import { realPath } from "../../sandbox/paths.ts";
import type { Layout } from "../../sandbox/types.ts";
import {
  assessPlace,
  type Intent,
  locate,
  type Place,
  showPath,
  splitGlob,
} from "../../tools/builtin/files/place.ts";
import { assessUrl } from "../../tools/builtin/web/url.ts";
import type { Assessment } from "../../tools/tool.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { type HostCall, type Occasion, originalOf } from "./calls.ts";

/** Enough for a plain install, where only rules apply and they need no more than a path's names. */
const BARE = { output: "", skills: [], skillsInWorkspace: [], hidden: [], protected: [] };

/** `refusal` says why no answer can permit the call. */
export type HostAssessment = Assessment & { refusal?: string };

export const layoutOf = ({ plugin, workspace }: Occasion): Layout => ({
  ...(plugin.layout ?? BARE),
  root: realPath(workspace),
});

/** A file in one of the host's worktrees counts as the one that it is a copy of. */
export function placeOf(occasion: Occasion, path: string): Place {
  const layout = layoutOf(occasion);
  const found = locate(layout, path);
  const real = originalOf(found.real, { ...occasion, workspace: layout.root });
  const isSkill = isWithin(realPath(join(occasion.plugin.dir, "skills")), real);
  const zone = isSkill ? "skills" : zoneOf(layout, real);
  return { written: originalOf(found.written, occasion), real, shown: showPath(layout.root, real), zone };
}

function assessPath(occasion: Occasion, path: string, intent: Intent): HostAssessment {
  const place = placeOf(occasion, path);
  const assessment = assessPlace(layoutOf(occasion), place, intent);
  if (place.zone === "workspace" || (place.zone === "skills" && intent === "read")) return assessment;
  const reason = `${place.shown} is not part of the workspace`;
  // `ab` would refuse all of these. A host keeps plans and long output elsewhere, so most are for the user to say.
  return { ...assessment, risk: "high", reason, refusal: place.zone === "hidden" ? reason : undefined };
}

/** A host is lenient about how a skill or subagent is spelt. */
function assessName(risk: Assessment["risk"], name: unknown): Assessment {
  return typeof name === "string" ? { risk, subjects: [name], aliases: [name.toLowerCase()] } : { risk };
}

export async function assess(
  call: HostCall,
  occasion: Occasion,
  isSandboxed: boolean,
): Promise<HostAssessment> {
  if (call.assessment) return call.assessment;
  const { command = "", path, pattern = "", url, agent } = call.input;
  const record = builtinOf(call.tool);
  if (record?.kind === "execute") {
    return (await import("../../tools/builtin/shell/line.ts")).assessCommand(String(command), isSandboxed);
  }
  if (record?.kind === "fetch") return assessUrl(String(url));
  if (call.tool === "task") return assessName(builtinOf("task").risk, agent ?? occasion.host.defaultAgent);
  if (record?.pattern !== "path")
    return assessName(record?.risk ?? "none", call.input[record?.subject ?? ""]);
  const { root = occasion.workspace } = call;
  const start = call.input.path === undefined ? occasion.payload.cwd : resolve(root, String(path));
  const target = call.tool === "glob" ? resolve(start, splitGlob(String(pattern)).folder) : start;
  return assessPath(occasion, target, record.kind === "edit" ? "write" : "read");
}
