import { existsSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { nearest } from "../../wire/text.ts";
import type { Plugin } from "../plugin/plugin.ts";
import { type Document, readDocument, textField } from "../read/frontmatter.ts";
import { firstLine, markdownLines } from "../read/markdown.ts";
import type { Reader } from "../read/reader.ts";
import { fillVariables, pathVariables, readBody } from "../template.ts";
import type { Command, Skill } from "../types.ts";
import { argumentFields, isModelInvocable, runFields, USER_ONLY } from "./commands.ts";
import { findSkillFiles } from "./find-skills.ts";

const USED_KEYS = ["name", "description", USER_ONLY];

/** The Agent Skills specification's rules. Its validator takes letters of any script. */
const NAME = /^[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}]+(-[\p{Ll}\p{Lo}\p{Lm}\p{M}\p{N}]+)*$/u;
const MAX_LENGTHS = { name: 64, description: 1024, compatibility: 500 };

/** The body of a skill, with the variables that name its folder and the bundle filled in. */
export function readSkill(root: string, skill: Command): string {
  return fillVariables(readBody(root, skill), pathVariables(root, skill));
}

export function readSkills(reader: Reader, plugin?: Plugin): Skill[] {
  const skills = new Map<string, Skill>();
  for (const entry of findSkillFiles(reader, plugin)) {
    const document = readDocument(reader, entry);
    if (!document) continue;

    // In a bundle, the policy alone says what a skill may do, wherever the skill was copied from.
    const skill = {
      ...describeSkill(reader, entry.file, document),
      ...(plugin && runFields(reader, document, plugin)),
    };
    const first = skills.get(skill.name);
    if (first) {
      // Its path tells it apart, and keeps it within the model's reach.
      let name = posix.dirname(skill.file);
      while (skills.has(name)) name += "_";
      const message = `${first.file} is named "${skill.name}" too, so this skill is "${name}"`;
      reader.report("duplicate-skill", document.at("name"), message, "give it a name of its own");
      skill.name = name;
    }
    skills.set(skill.name, skill);
    if (document.text.includes("](")) checkLinks(reader, entry.file, document.text);
  }
  return [...skills.values()];
}

function describeSkill(reader: Reader, file: string, document: Document): Skill {
  const { text, fields, at } = document;
  const folder = posix.basename(posix.dirname(`${reader.root}/${file}`)).normalize();
  const name = textField(reader, document, "name")?.normalize();
  const description = textField(reader, document, "description");

  if (!name) {
    const message = `this skill has no "name", so it is named after its folder`;
    reader.report("missing-field", at("name"), message, `add "name: ${folder}" between two "---" lines`);
  } else if (!NAME.test(name)) {
    const message = "a skill's name should be lowercase letters, digits and single hyphens";
    reader.report("off-spec-skill", at("name"), message);
  } else if (name !== folder) {
    reader.report("off-spec-skill", at("name"), `the name "${name}" differs from the folder's, "${folder}"`);
  }
  if (!description) {
    const message = 'this skill has no "description", so its first line stands in';
    reader.report("missing-field", at("description"), message, "say what it does and when to use it");
  }
  for (const [key, limit] of Object.entries(MAX_LENGTHS)) {
    const value = fields[key];
    if (typeof value !== "string" || value.length <= limit || [...value].length <= limit) continue;
    reader.report("off-spec-skill", at(key), `"${key}" should have at most ${limit} characters`);
  }
  // Other tools have keys of their own, so only a likely misspelling is reported.
  for (const key of Object.keys(fields)) {
    const meant = USED_KEYS.includes(key) ? undefined : nearest(key, USED_KEYS);
    if (!meant || meant in fields) continue;
    reader.report("unknown-key", at(key, "key"), `unknown key "${key}"`, `did you mean "${meant}"?`);
  }

  return {
    name: name ?? folder,
    description: description ?? firstLine(text.slice(document.bodyStart)),
    file,
    ...argumentFields(document),
    modelInvocable: isModelInvocable(document),
  };
}

/** Inline code, which is passed over, or a link's target up to any fragment or title. */
const LINK = /`[^`]*`|\]\((?:<([^<>#]+)|([^\s()<>#?]+)(?=[\s)#?]))/g;

function checkLinks(reader: Reader, file: string, text: string): void {
  const folder = join(reader.root, dirname(file));
  for (const line of markdownLines(text).lines) {
    if (line.fence || !line.text.includes("](")) continue;
    for (const { 1: bracketed, 2: bare, index } of line.text.matchAll(LINK)) {
      const target = bracketed ?? bare;
      // URLs, absolute paths and placeholders say nothing about the bundle's files.
      if (!target || /^[a-z][\w+.-]*:|^[/~]|[${[*]/i.test(target) || !/[./]\w/.test(target)) continue;
      if (existsSync(join(folder, target)) || existsSync(join(folder, decodePath(target)))) continue;
      const place = { file, line: line.number, column: index + 3 };
      reader.report("dangling-link", place, `this link leads to ${target}, which does not exist`);
    }
  }
}

const decodePath = (target: string): string => require("node:querystring").unescape(target);
