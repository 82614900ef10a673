// Files whose names are almost right, and which would otherwise do nothing in silence.
import { distance } from "fastest-levenshtein";
import { BUNDLE_FILES, LOADED_PATHS, MANIFESTS } from "../files.ts";
import type { Reader } from "../read/reader.ts";

const { APPROVAL_POLICY, SANDBOX_POLICY, AGENTS_MD, SUBAGENTS_DIR } = BUNDLE_FILES;

/** Names from elsewhere, and files in the wrong folder. */
const ALIASES = new Map([
  ["claude.md", AGENTS_MD],
  ["agents", SUBAGENTS_DIR],
  ["policy", "policies"],
  ["approval.json", APPROVAL_POLICY],
  ["sandbox.json", SANDBOX_POLICY],
]);

const WRONG_EXTENSION = /\.(ya?ml|jsonc|json5|json|toml|markdown|md)(\.txt|\.md|\.json|\.toml)?$/;

export function reportNearMisses(reader: Reader): void {
  const policies = reader.find("policies", "folder") ? reader.list("policies") : [];
  const folders = [
    { files: reader.list(".").map(({ name }) => name), wanted: LOADED_PATHS },
    { files: policies.map(({ name }) => `policies/${name}`), wanted: [APPROVAL_POLICY, SANDBOX_POLICY] },
  ];
  for (const { files, wanted } of folders) {
    const absent = wanted.filter((name) => !reader.has(name));
    for (const file of files.filter((name) => !wanted.includes(name))) {
      const typed = file.toLowerCase().trim();
      const meant = ALIASES.get(typed) ?? absent.find((name) => resembles(typed, name.toLowerCase()));
      if (!meant || reader.has(meant)) continue;
      reader.report("misnamed-file", { file }, "ab does not read this name", `did you mean "${meant}"?`);
    }
  }
}

/** Whether a folder's entry is a manifest or a policy, or looks meant for one. */
export function suggestsBundle(name: string): boolean {
  const typed = name.toLowerCase().trim();
  if ((ALIASES.get(typed) ?? typed).split("/")[0] === "policies") return true;
  // Also chainless.toml, .chainless-agent.toml and chainless-agent.toml.bak.
  return (
    /^\.?chainless([-_. ]?agents?(\.|$)|\.)/.test(typed) ||
    MANIFESTS.some((manifest) => resembles(typed, manifest))
  );
}

function resembles(typed: string, name: string): boolean {
  // Another tool's hidden folder, such as .hooks, is not a typo.
  if (typed.startsWith(".") !== name.startsWith(".")) return false;
  if (!name.includes(".")) return typed === name || `${typed}s` === name;
  const stem = (file: string): string => file.replace(WRONG_EXTENSION, "");
  if (stem(typed) === typed) return distance(typed, name) <= 1;
  const isSameKind = typed.includes(".m") === name.endsWith(".md");
  return isSameKind && distance(stem(typed), stem(name)) <= Math.min(2, Math.floor(stem(name).length / 4));
}
