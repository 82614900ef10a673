import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { Type } from "@sinclair/typebox";
import { isRecord } from "../../wire/json.ts";
import { parseModelName } from "../../wire/model-names.ts";
import type { Kind, Place } from "../diagnostics/codes.ts";
import { ancestors, BUNDLE_FILES, MANIFESTS } from "../files.ts";
import { readConfig, type Table } from "../read/config.ts";
import { type Fault, findFaults, type Restricts, readFields, reportFaults } from "../read/fields.ts";
import type { Reader } from "../read/reader.ts";
import { LimitsTable, ManifestFile } from "../schemas.ts";
import { checkToolName, knownNames } from "../tool-names.ts";
import type { Bundle, Manifest } from "../types.ts";
import { isGuarded } from "../variables.ts";
import { readOutputSchema } from "./output-schema.ts";

const { MANIFEST_TOML, MANIFEST_JSON } = BUNDLE_FILES;

export const DEFAULT_MANIFEST: Manifest = {
  id: null,
  name: null,
  version: "0.1.0",
  defaultModel: null,
  mode: "local",
  sandbox: "thread",
};

const SEMANTIC_VERSION = /^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;

const restricts: Restricts = (meant = "") => ["mode", "tools", "limits", "outputSchema"].includes(meant);

/** `limits` is checked key by key as well. */
const TopLevel = {
  ...ManifestFile,
  properties: { ...ManifestFile.properties, limits: Type.Optional(Type.Object({}, { expected: "a table" })) },
};

const limitFaults = ({ limits }: Table): Fault[] =>
  isRecord(limits) ? findFaults(LimitsTable, limits, () => true) : [];

/** What makes `manifest` unloadable, as sentences. Empty if nothing does. */
export function validateManifest(manifest: unknown): string[] {
  if (!isRecord(manifest)) return ["the manifest must be an object"];
  const faults = [...findFaults(TopLevel, manifest, restricts), ...limitFaults(manifest)];
  return faults.filter(({ kind }) => kind !== "unknown-key").map(({ message }) => message);
}

const MARKETPLACE = ".claude-plugin/marketplace.json";

/** The usual cause of a missing manifest is being one folder off, where `ab init` would be bad advice. */
function whereElse(reader: Reader): string {
  if (reader.has(MARKETPLACE))
    return `this is a marketplace of plugins: name the folder of one that ${MARKETPLACE} lists`;
  const isBundle = (folder: string): boolean => MANIFESTS.some((name) => existsSync(join(folder, name)));
  const above = ancestors(reader.root).find(isBundle);
  const below = reader.list(".").map(({ name }) => join(reader.root, name));
  const nearby = [...below.filter(isBundle), ...(above ? [above] : [])];
  if (nearby.length === 0) return "`ab init` writes one";
  const names = nearby.slice(0, 3).map((folder) => `"${relative(reader.root, folder)}"`);
  return `did you mean the bundle in ${names.join(" or ")}? Go there, or name it with --bundle`;
}

export function readManifest(reader: Reader): Pick<Bundle, "manifest" | "outputSchema"> {
  const file = reader.choose(MANIFEST_TOML, MANIFEST_JSON);
  if (!file) {
    const message = `manifest not found: a bundle needs ${MANIFEST_TOML} or ${MANIFEST_JSON}`;
    reader.report("manifest-not-found", { file: MANIFEST_TOML }, message, whereElse(reader));
  }
  const config = file && readConfig(reader, file);
  if (!config) return { manifest: { ...DEFAULT_MANIFEST } };

  const manifest: Manifest = { ...DEFAULT_MANIFEST, ...readFields(reader, config, TopLevel, restricts) };
  reportFaults(reader, config, ["limits"], limitFaults(config.value));
  if (!SEMANTIC_VERSION.test(manifest.version)) {
    const message = `"${manifest.version}" is not a semantic version`;
    reader.report("suspect-value", config.at(["version"]), message, 'write three numbers, such as "1.0.0"');
  }
  for (const [index, name] of manifest.tools?.entries() ?? []) {
    checkToolName(reader, config.at(["tools", index]), name, knownNames());
  }
  for (const [index, name] of manifest.env?.entries() ?? []) {
    if (!isGuarded(name)) continue;
    const message = `tools and hooks get ${name} only with --allow-env ${name}`;
    reader.report("suspect-variable", config.at(["env", index]), message);
  }
  // Only a warning, because the operator or a host may bring another model.
  checkModel(reader, "suspect-value", config.at(["defaultModel"]), manifest.defaultModel);
  for (const [index, name] of manifest.fallbackModels?.entries() ?? []) {
    checkModel(reader, "invalid-value", config.at(["fallbackModels", index]), name);
  }
  if (!manifest.outputSchema) return { manifest };
  return { manifest, outputSchema: readOutputSchema(reader, config, manifest.outputSchema) };
}

function checkModel(reader: Reader, kind: Kind, place: Place, name: string | null): void {
  const parsed = name === null ? undefined : parseModelName(name.trim());
  if (parsed && "problem" in parsed) reader.report(kind, place, parsed.problem, parsed.hint);
}
