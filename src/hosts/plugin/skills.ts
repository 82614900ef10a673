// Hosts look for skills one folder deep and read their YAML strictly; a bundle need do neither.
import { join, posix } from "node:path";
import type { BundleFile } from "../../bundle/read/contents.ts";
import { findFrontmatter } from "../../bundle/read/frontmatter.ts";
import { readText } from "../../bundle/read/reader.ts";
import type { ResolvedBundle, Skill } from "../../bundle/types.ts";
import { legalNames } from "../../tools/mcp/names.ts";
import type { Fields } from "../host.ts";
import type { PluginFile } from "./plugin.ts";

const MAX_NAME = 64;

/** JSON is YAML, and needs no care over quotes. */
export function withFrontmatter(fields: Fields, body: string): string {
  const lines = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${/^[\w-]+$/.test(key) ? key : JSON.stringify(key)}: ${JSON.stringify(value)}`);
  return ["---", ...lines, "---", body].join("\n");
}

function writtenFields(yaml: string): Fields {
  try {
    return { ...(Bun.YAML.parse(yaml) as Fields) };
  } catch {
    // The loader has warned of it, and has read what a skill cannot do without.
    return {};
  }
}

function skillText(bundle: ResolvedBundle, plugin: PluginFile, skill: Skill, name: string): string {
  const text = readText(join(bundle.root, skill.file));
  const { start, end, bodyStart } = findFrontmatter(text);
  const written = writtenFields(text.slice(start, end));
  const known = {
    name,
    description: skill.description,
    ...(!skill.modelInvocable && { "disable-model-invocation": true }),
  };

  // Only Claude Code fills variables in. The others take a relative path from the skill's folder.
  const isClaude = plugin.target === "claude";
  const root = plugin.attachment
    ? bundle.root
    : `${isClaude ? "${CLAUDE_PLUGIN_ROOT}" : "../.."}/${plugin.root}`;
  const body = text
    .slice(bodyStart)
    .replace(/\$\{(CLAUDE_PLUGIN_ROOT|BUNDLE_ROOT)\}/g, () => root)
    .replace(/\$\{CLAUDE_SKILL_DIR\}/g, (variable) => (isClaude ? variable : "."));
  const isSound = Object.entries(known).every(([key, value]) => written[key] === value);
  return isSound ? text.slice(0, bodyStart) + body : withFrontmatter({ ...written, ...known }, body);
}

/** Each skill under `skills/<name>`: the files to write, and those to copy from among `files`. */
export function flatSkills(
  bundle: ResolvedBundle,
  plugin: PluginFile,
  files: BundleFile[],
): { written: Record<string, string>; copied: BundleFile[] } {
  const legalize = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
  const names = legalNames(
    bundle.skills.map(({ name }) => name),
    MAX_NAME,
    legalize,
  );
  const written: Record<string, string> = {};
  const destinations = new Map<string, string>();
  for (const skill of bundle.skills) {
    const name = names.get(skill.name) ?? skill.name;
    destinations.set(posix.dirname(skill.file), `skills/${name}`);
    written[`skills/${name}/SKILL.md`] = skillText(bundle, plugin, skill, name);
    if (!skill.modelInvocable && plugin.target === "codex") {
      written[`skills/${name}/agents/openai.yaml`] = "policy:\n  allow_implicit_invocation: false\n";
    }
  }

  const skillFiles = new Set(bundle.skills.map(({ file }) => file));
  const copied: BundleFile[] = [];
  for (const entry of files.filter(({ file }) => !skillFiles.has(file))) {
    for (let folder = posix.dirname(entry.file); folder !== "."; folder = posix.dirname(folder)) {
      const destination = destinations.get(folder);
      const file = destination + entry.file.slice(folder.length);
      if (destination && !Object.hasOwn(written, file)) copied.push({ ...entry, file });
    }
  }
  return { written, copied };
}
