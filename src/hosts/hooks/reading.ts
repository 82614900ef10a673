// The ways in which a host reads files that no call names: a search of a folder, and a mention in a prompt.
import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { realPath } from "../../sandbox/paths.ts";
import { takeSurvey } from "../../sandbox/survey.ts";
import { assessPlace, mayHoldSecrets } from "../../tools/builtin/files/place.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { policyOf, stopRules } from "../plugin/plugin.ts";
import { layoutOf, placeOf } from "./assess.ts";
import { hostPath, type Occasion } from "./calls.ts";

/** The input of a search, without the files that `ab`'s own `grep` leaves out. Undefined if there are none. */
export async function narrowSearch(
  occasion: Occasion,
  input = occasion.payload.tool_input ?? {},
): Promise<Fields | undefined> {
  const { host, plugin, payload } = occasion;
  const path = resolve(payload.cwd, hostPath(String(input.path ?? ".")));
  const [folder, original] = [realPath(path), placeOf(occasion, path).real];
  const layout = layoutOf(occasion);
  const unreadable = stopRules(plugin).filter(
    ({ tool, patterns }) => patterns && ["read", "grep"].includes(tool),
  );
  // A worktree has files of its own, and the rules start from its top.
  const worktree = original === folder ? [] : [resolve(folder, relative(original, layout.root))];
  const surveys = await Promise.all(
    [layout.root, ...worktree].map((root) =>
      takeSurvey({ ...layout, root, denied: { unreadable, unwritable: [] } }),
    ),
  );
  const skipped = surveys
    .flatMap(({ hidden, inGit }) => [...hidden, ...inGit])
    .filter((file) => file !== folder && isWithin(folder, file))
    .map((file) => relative(folder, file));
  return skipped.length > 0 ? host.skipInSearch?.(input, [...new Set(skipped)]) : undefined;
}

/** Why a prompt must not be sent, if the host would attach a file to it that the model may not read unasked. */
export function refuseMentions(occasion: Occasion, prompt: string): string | undefined {
  const { host, plugin, payload } = occasion;
  const policy = policyOf(plugin);
  for (const mention of host.mentions?.(prompt) ?? []) {
    const path = resolve(payload.cwd, hostPath(mention));
    if (!existsSync(path)) continue;
    const place = placeOf(occasion, path);
    const assessment = assessPlace(layoutOf(occasion), place, "read");
    // In a run that `ab` started, the host's own deny rules leave such a file out.
    if (plugin.attachment && policy.decide("read", assessment, []).decision === "deny") continue;
    const isSecret = plugin.attachment && (mayHoldSecrets(place) || place.zone === "hidden");
    const reason = isSecret ? "it may hold secrets" : policy.stops("read", assessment);
    if (reason)
      return `The ${plugin.name} agent may not be given @${mention}: ${reason}. Send the prompt without it.`;
  }
  return undefined;
}
