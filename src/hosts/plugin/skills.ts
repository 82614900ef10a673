// Hosts look for skills one folder deep and read their YAML strictly; a bundle need do neither.

import { join, posix } from "node:path";
import { userCommands } from "../../bundle/parts/commands.ts";
import type { BundleFile } from "../../bundle/read/contents.ts";
import { findFrontmatter } from "../../bundle/read/frontmatter.ts";
import { readText } from "../../bundle/read/reader.ts";
import { notesOnPlaceholders } from "../../bundle/template.ts";
import type { Skill } from "../../bundle/types.ts";
import { legalNames } from "../../tools/mcp/names.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import type { Plan, PluginFormat } from "../adapter.ts";
import { type PluginFile, policyOf } from "./plugin.ts";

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

function skillText(format: PluginFormat, { bundle, plugin }: Plan, skill: Skill, name: string): string {
  const text = readText(join(bundle.root, skill.file));
  const { start, end, bodyStart } = findFrontmatter(text);
  const written = writtenFields(text.slice(start, end));
  const known = {
    name,
    description: skill.description,
    ...(!skill.modelInvocable && { "disable-model-invocation": true }),
  };

  const paths = format.skillPaths ?? { plugin: "../..", skill: "." };
  const root = plugin.attachment ? bundle.root : `${paths.plugin}/${plugin.root}`;
  const body = text
    .slice(bodyStart)
    .replace(/\$\{(CLAUDE_PLUGIN_ROOT|BUNDLE_ROOT)\}/g, () => root)
    .replace(/\$\{CLAUDE_SKILL_DIR\}/g, () => paths.skill)
    .concat(format.skillPaths ? "" : notesOnPlaceholders(text.slice(bodyStart), skill));
  const isSound = Object.entries(known).every(([key, value]) => written[key] === value);
  return isSound ? text.slice(0, bodyStart) + body : withFrontmatter({ ...written, ...known }, body);
}

const isDenied = (plugin: PluginFile, { name }: Skill): boolean =>
  plugin.withheld.includes("skill") ||
  policyOf(plugin).decide("skill", { risk: "none", subjects: [name] }, []).decision === "deny";

/** Each skill under `skills/<name>`: the files to write, and those to copy from among `files`. */
export function flatSkills(
  format: PluginFormat,
  plan: Plan,
  files: BundleFile[],
): { written: Record<string, string>; copied: BundleFile[] } {
  const { bundle } = plan;
  const legalize = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
  const skills = userCommands(bundle).map((command): Skill => {
    const skill = { modelInvocable: false, ...command };
    // A host may hand a skill over with no call that a hook could deny.
    return isDenied(plan.plugin, skill) ? { ...skill, modelInvocable: false } : skill;
  });
  const names = legalNames(
    skills.map(({ name }) => name),
    MAX_NAME,
    legalize,
  );
  const written: Record<string, string> = {};
  const destinations = new Map<string, string>();
  for (const skill of skills) {
    const name = names.get(skill.name) ?? skill.name;
    if (!bundle.commands.some(({ file }) => file === skill.file))
      destinations.set(posix.dirname(skill.file), `skills/${name}`);
    written[`skills/${name}/SKILL.md`] = skillText(format, plan, skill, name);
    const extras = skill.modelInvocable ? {} : format.userOnlySkill;
    for (const [file, text] of Object.entries(extras ?? {})) written[`skills/${name}/${file}`] = text;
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
