// A host's call of a built-in tool, assessed as `ab` assesses its own.
import { join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { realPath } from "../../sandbox/paths.ts";
import { assessPlace, type Intent, locate, splitGlob } from "../../tools/builtin/files/place.ts";
import { assessUrl } from "../../tools/builtin/web/url.ts";
import type { Assessment } from "../../tools/tool.ts";
import { builtinOf } from "../../wire/builtin-tools.ts";
import type { HostCall, Occasion } from "./calls.ts";

/** Enough for a plain install, where only rules apply and they need no more than a path's names. */
const BARE = { output: "", skills: [], skillsInWorkspace: [], hidden: [], protected: [] };

function assessPath({ plugin, workspace }: Occasion, path: string, intent: Intent): Assessment {
  const layout = { ...(plugin.layout ?? BARE), root: realPath(workspace) };
  const place = locate(layout, path);
  const isSkill = place.zone === "skills" || isWithin(realPath(join(plugin.dir, "skills")), place.real);
  const assessment = assessPlace(layout, isSkill ? { ...place, zone: "skills" } : place, intent);
  if (place.zone === "workspace" || (isSkill && intent === "read")) return assessment;
  // `ab` would refuse. A host keeps plans and long output elsewhere, so here it is for the user to say.
  return { ...assessment, risk: "high", reason: `${place.shown} is not part of the workspace` };
}

export async function assess(call: HostCall, occasion: Occasion, isSandboxed: boolean): Promise<Assessment> {
  if (call.assessment) return call.assessment;
  const { command = "", path = ".", pattern = "", url } = call.input;
  const record = builtinOf(call.tool);
  if (record?.kind === "execute") {
    return (await import("../../tools/builtin/shell/line.ts")).assessCommand(String(command), isSandboxed);
  }
  if (record?.kind === "fetch") return assessUrl(String(url));
  if (record?.pattern !== "path") return { risk: record?.risk ?? "none" };
  if (call.tool === "glob") {
    const { folder } = splitGlob(String(pattern));
    return assessPath(occasion, resolve(occasion.workspace, String(path), folder), "read");
  }
  return assessPath(occasion, String(path), record.kind === "edit" ? "write" : "read");
}
