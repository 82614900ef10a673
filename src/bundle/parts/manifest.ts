import { isRecord } from "../../wire/json.ts";
import { BUNDLE_FILES } from "../files.ts";
import { readConfig } from "../read/config.ts";
import { findFaults, type Restricts, readFields } from "../read/fields.ts";
import type { Reader } from "../read/reader.ts";
import { ManifestFile } from "../schemas.ts";
import { checkToolName, knownNames } from "../tool-names.ts";
import type { Manifest } from "../types.ts";

const { MANIFEST_TOML, MANIFEST_JSON } = BUNDLE_FILES;

const DEFAULTS: Manifest = {
  id: null,
  name: null,
  version: "0.1.0",
  defaultModel: null,
  mode: "local",
  sandbox: "thread",
};

const SEMANTIC_VERSION = /^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;

const restricts: Restricts = (meant) => meant === "mode" || meant === "tools";

/** What makes `manifest` unloadable, as sentences. Empty if nothing does. */
export function validateManifest(manifest: unknown): string[] {
  if (!isRecord(manifest)) return ["the manifest must be an object"];
  const faults = findFaults(ManifestFile, manifest, restricts);
  return faults.filter(({ kind }) => kind !== "unknown-key").map(({ message }) => message);
}

export function readManifest(reader: Reader): Manifest {
  const file = reader.choose(MANIFEST_TOML, MANIFEST_JSON);
  if (!file) {
    const message = `manifest not found: a bundle needs ${MANIFEST_TOML} or ${MANIFEST_JSON}`;
    reader.report("manifest-not-found", { file: MANIFEST_TOML }, message, "`ab init` writes one");
  }
  const config = file && readConfig(reader, file);
  if (!config) return { ...DEFAULTS };

  const manifest = { ...DEFAULTS, ...readFields(reader, config, ManifestFile, restricts) };
  if (!SEMANTIC_VERSION.test(manifest.version)) {
    const message = `"${manifest.version}" is not a semantic version`;
    reader.report("suspect-value", config.at(["version"]), message, 'write three numbers, such as "1.0.0"');
  }
  for (const [index, name] of manifest.tools?.entries() ?? []) {
    checkToolName(reader, config.at(["tools", index]), name, knownNames());
  }
  return manifest;
}
