// Writes a plugin: one that carries its bundle, for `ab build`, or one that points to it, for a host that `ab` starts.

import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type BundleFile, copyFiles, listFiles } from "../../bundle/read/contents.ts";
import { withheldTools } from "../../bundle/tool-names.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { planLayouts } from "../../sandbox/layout.ts";
import { sha256 } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import { SELF } from "../../system/self.ts";
import { legalNames } from "../../tools/mcp/names.ts";
import { Failure } from "../../wire/failure.ts";
import type { HostName } from "../../wire/hooks.ts";
import type { Files, Plan } from "../adapter.ts";
import { FORMATS } from "../adapters.ts";
import { hostOf, type PluginTarget } from "../hosts.ts";
import { confinementOf } from "./confinement.ts";
import { launcherScript } from "./launcher.ts";
import { type Attachment, DEV_MARKER, LAUNCHER, OWN_SERVER, PLUGIN_FILE, type PluginFile } from "./plugin.ts";
import { readme } from "./readme.ts";
import { flatSkills } from "./skills.ts";

/** Both are part of every tool's name. */
const MAX_NAME = 32;
const SHIPPED = "bundle";

/** One spelling for `-` and `_`, which Codex does not tell apart. */
const kebab = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-|-$/g, "");

function legalKebab(names: string[]): Map<string, string> {
  const legal = legalNames(names, MAX_NAME, kebab);
  return new Map([...legal].map(([name, result]) => [name, kebab(result)]));
}

/** Claude Code refuses a name that could pass for one of Anthropic's. */
function pluginName(id: string): string {
  const [name = ""] = legalKebab([id]).values();
  return /^(claude|anthropics?|cc-plugin)(-|$)/.test(name) ? `ab-${name}` : name;
}

function describe(target: PluginTarget, bundle: ResolvedBundle, root: string): PluginFile {
  const { id, name: title } = bundle.manifest;
  const name = pluginName(id ?? title ?? basename(bundle.key));
  const names = bundle.mcpServers.map((server) => server.name);
  if (names.includes(OWN_SERVER)) {
    const message = `in a host, the name "${OWN_SERVER}" is taken by the server of the bundle's own tools`;
    throw new Failure("PLUGIN_INVALID", message, { hint: "Rename that server in mcp.json." });
  }
  const nameOf = (server?: string): string => hostOf(target)?.serverName(name, server) ?? server ?? name;
  const keys = legalKebab(names.map(nameOf));
  const own = nameOf();
  const ownKey = [...keys.values()].includes(own) ? `${own}-${OWN_SERVER}` : own;
  const servers = Object.fromEntries(names.map((server) => [keys.get(nameOf(server)), server]));
  return {
    version: 1,
    target,
    name,
    key: bundle.key,
    mode: bundle.mode,
    root,
    hooks: bundle.hooks,
    ...(bundle.commandHooks.length > 0 && { commandHooks: bundle.commandHooks, plugin: bundle.plugin }),
    env: bundle.env,
    approval: bundle.policies.approval,
    withheld: withheldTools(bundle),
    servers: { [ownKey]: OWN_SERVER, ...servers },
  };
}

function write(dir: string, plan: Plan, bundleFiles: BundleFile[], extra: Files): void {
  const format = FORMATS[plan.plugin.target];
  const skills = flatSkills(format, plan, bundleFiles);
  const files = { ...format.files(plan), ...skills.written, [PLUGIN_FILE]: plan.plugin, ...extra };
  for (const [file, content] of Object.entries(files)) {
    const text = typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`;
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), text, { mode: file === LAUNCHER ? 0o755 : 0o644 });
  }
  copyFiles(skills.copied, dir);
}

function digestOf(files: BundleFile[]): string {
  const entries = files.map(({ file, source, executable }) => [
    file,
    executable,
    sha256(readFileSync(source)),
  ]);
  return sha256(JSON.stringify(entries));
}

/** Writes a plugin that stands alone, with `files` as its bundle, into an empty folder. */
export function buildPlugin(
  target: PluginTarget,
  bundle: ResolvedBundle,
  files: BundleFile[],
  dir: string,
): PluginFile {
  const plugin = {
    ...describe(target, bundle, SHIPPED),
    ...(FORMATS[target].runsFromCopy && { digest: digestOf(files) }),
  };
  write(dir, { bundle, plugin }, files, {
    [LAUNCHER]: launcherScript(),
    "README.md": readme(bundle, plugin),
  });
  copyFiles(files, join(dir, SHIPPED));
  return plugin;
}

export interface InstallOptions {
  host: HostName;
  bundle: ResolvedBundle;
  /** An empty or missing folder. */
  dir: string;
  attachment: Attachment;
  /** Makes it a dev install, which posts receipts and reaches each server through the command that `proxy` gives. */
  dev?: { projectRoot: string; epochId: string; proxy(server: string): string[] };
}

/** Writes a plugin for `launchHost` that uses the bundle where it lies, and this very `ab`. */
export function installPlugin({ host, bundle, dir, attachment, dev }: InstallOptions): PluginFile {
  const { project, home, hide = [], sourceRoot: source = bundle.source } = attachment;
  const layout = planLayouts({ bundle, source, hide: [home, ...hide] })(project, home);
  const confinement = confinementOf(bundle, attachment);
  const plugin = { ...describe(host, bundle, bundle.root), attachment, layout, confinement };
  const marker = dev && { schemaVersion: 1, projectRoot: dev.projectRoot, host, epochId: dev.epochId };
  const skills = bundle.skills.length > 0 ? listSkillFiles(bundle) : [];
  makePrivateFolder(dir);
  write(dir, { bundle, plugin, proxy: dev?.proxy }, skills, {
    [LAUNCHER]: launcherScript(SELF),
    ...(marker && { [DEV_MARKER]: marker }),
  });
  return plugin;
}

/** Without walking the rest of the bundle, which may be a whole project. */
function listSkillFiles({ root, skills }: ResolvedBundle): BundleFile[] {
  const tops = new Set(skills.flatMap(({ file }) => /^[^/]+(?=\/)/.exec(file) ?? []));
  return [...tops].flatMap((top) =>
    listFiles(realpathSync(join(root, top))).map((entry) => ({ ...entry, file: `${top}/${entry.file}` })),
  );
}
