// A host's call of a built-in tool, assessed as `ab` assesses its own.
import { join, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { realPath } from "../../sandbox/paths.ts";
import { assessPlace, type Intent, locate } from "../../tools/builtin/files/place.ts";
import type { Assessment } from "../../tools/tool.ts";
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
  switch (call.tool) {
    case "bash":
      return (await import("../../tools/builtin/shell/line.ts")).assessCommand(String(command), isSandboxed);
    case "fetch":
      return (await import("../../tools/builtin/web/fetch.ts")).assessUrl(String(url));
    case "write":
    case "edit":
      return assessPath(occasion, String(path), "write");
    case "read":
    case "grep":
      return assessPath(occasion, String(path), "read");
    case "glob": {
      const { folder } = (await import("../../tools/builtin/files/search.ts")).splitGlob(String(pattern));
      return assessPath(occasion, resolve(occasion.workspace, String(path), folder), "read");
    }
    default:
      return { risk: call.tool === "task" ? "low" : "none" };
  }
}
