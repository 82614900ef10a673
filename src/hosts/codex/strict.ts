// Codex asks before every command and patch only in a project that it distrusts, and only if nothing says otherwise.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../bundle/files.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { LaunchPlan } from "../adapter.ts";
import type { CodexView } from "./probe.ts";

const SYSTEM_FOLDER = "/etc/codex";

/** The file is a Starlark program, and a rule allows by default. So each counts as allowing unless it plainly does not. */
function mayAllow(file: string): boolean {
  const text = readFileSync(file, "utf8").replace(/^\s*#.*/gm, "");
  const [, ...rules] = text.split(/\bprefix_rule\b/);
  return rules.some((rule) => !/\bdecision\s*=\s*["'](prompt|forbidden)["']/.test(rule));
}

function ruleFiles(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => name.endsWith(".rules"))
    .map((name) => join(folder, name));
}

function refuse(cause: string, remedy: string): never {
  const message = `Codex cannot ask before every call, as the strict policy needs, while ${cause}`;
  throw new Failure("HOST_REFUSED", message, { hint: `${remedy}, or pass --approval trusted.` });
}

/** `home` is Codex's. */
export function strictSettings(
  { project, hostArgs }: LaunchPlan,
  { config }: CodexView,
  home: string,
): Fields {
  if (config.approval_policy) {
    refuse("its settings have an approval_policy", "Remove approval_policy from Codex's config.toml");
  }
  const folders = hostArgs.includes("--ignore-rules") ? [SYSTEM_FOLDER] : [SYSTEM_FOLDER, home];
  const allowing = folders.flatMap((folder) => ruleFiles(join(folder, "rules"))).find(mayAllow);
  if (allowing) {
    refuse(
      `${allowing} has a prefix_rule that allows commands`,
      "Remove such rules and give them to ab as --allow",
    );
  }
  const servers = Object.keys(config.mcp_servers ?? {}).map((name) => [
    name,
    { default_tools_approval_mode: "prompt" },
  ]);
  return { projects: { [project]: { trust_level: "untrusted" } }, mcp_servers: Object.fromEntries(servers) };
}
