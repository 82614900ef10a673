// A Claude Code plugin's manifest, which says what the plugin is called and where its parts are.
import { posix } from "node:path";
import { isRecord } from "../../wire/json.ts";
import { MANIFESTS, PLUGIN_MANIFEST } from "../files.ts";
import { type Config, type Path, readConfig } from "../read/config.ts";
import type { Reader } from "../read/reader.ts";
import type { Manifest } from "../types.ts";

export interface Plugin {
  name: string;
  manifest: Partial<Manifest>;
  config: Config;
  /** The files and folders that a key names, from the plugin's folder. Undefined if the key is absent. */
  paths(key: string): string[] | undefined;
}

/** What only Claude Code can use: the manifest's key, and the place where it also looks. */
const LEFT_OUT = [
  ["language servers", "lspServers", ".lsp.json"],
  ["output styles", "outputStyles", "output-styles"],
  ["monitors", "monitors", "monitors"],
  ["workflows", "workflows", "workflows"],
  ["themes", "themes", "themes"],
  ["settings", "settings", "settings.json"],
  ["channels", "channels"],
  ["dependencies on other plugins", "dependencies"],
  ["experimental parts", "experimental"],
] as const;

/** Undefined for any other folder, and for one that has a manifest of its own. */
export function readPlugin(reader: Reader): Plugin | undefined {
  if (MANIFESTS.some((file) => reader.has(file)) || !reader.has(PLUGIN_MANIFEST)) return undefined;
  const config: Config = readConfig(reader, PLUGIN_MANIFEST) ?? {
    value: {},
    text: "",
    at: () => ({ file: PLUGIN_MANIFEST }),
  };
  const text = (key: string): string | undefined => {
    const value = config.value[key];
    return (typeof value === "string" && value.trim()) || undefined;
  };
  const name = text("name") ?? posix.basename(reader.root);
  const [version, description] = [text("version"), text("description")];
  reportLeftOut(reader, config);
  return {
    name,
    manifest: {
      id: name,
      name: text("displayName") ?? name,
      ...(version && { version }),
      ...(description && { description }),
    },
    config,
    paths: (key) => (key in config.value ? namedPaths(reader, config, key) : undefined),
  };
}

function reportLeftOut(reader: Reader, config: Config): void {
  for (const [what, key, file] of LEFT_OUT) {
    const place = key in config.value ? config.at([key], "key") : file && reader.has(file) && { file };
    if (place) reader.report("not-carried-over", place, `a plugin's ${what} work only in Claude Code`);
  }
  if (!isRecord(config.value.userConfig)) return;
  const names = Object.keys(config.value.userConfig).map(optionVariable).join(", ");
  const message = "ab does not ask for these options, and only MCP servers and hooks get them";
  reader.report("not-carried-over", config.at(["userConfig"], "key"), message, `set ${names}`);
}

export const optionVariable = (key: string): string =>
  `CLAUDE_PLUGIN_OPTION_${key.toUpperCase().replace(/\W/g, "_")}`;

/** A key holds one value or a list of them. */
export function valuesOf({ value }: Config, key: string): { value: unknown; path: Path }[] {
  const held = value[key];
  if (Array.isArray(held)) return held.map((each, index) => ({ value: each, path: [key, index] }));
  return held === undefined ? [] : [{ value: held, path: [key] }];
}

function namedPaths(reader: Reader, config: Config, key: string): string[] {
  return valuesOf(config, key).flatMap(({ value, path }) => {
    if (typeof value !== "string") {
      const isInline = ["hooks", "mcpServers"].includes(key) && isRecord(value);
      if (!isInline) reader.report("not-carried-over", config.at(path), `"${key}" is read only as paths`);
      return [];
    }
    const file = posix.normalize(value.replace("${CLAUDE_PLUGIN_ROOT}", ".")).replace(/(?<=.)\/$/, "");
    if (file === "." || (!/^(\/|\.\.(\/|$))/.test(file) && reader.has(file))) return [file];
    // Missing hooks may be missing guards.
    const kind = key === "hooks" ? "unrunnable-guard" : "not-carried-over";
    reader.report(kind, config.at(path), `the plugin has no ${value}`);
    return [];
  });
}
