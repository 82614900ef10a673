import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../wire/failure.ts";
import { reportNearMisses } from "./diagnostics/near-misses.ts";
import { BUNDLE_FILES } from "./files.ts";
import { readHooks, readTools } from "./parts/code.ts";
import { readCommands } from "./parts/commands.ts";
import { DEFAULT_MANIFEST, readManifest } from "./parts/manifest.ts";
import { readMcpConfig } from "./parts/mcp-config.ts";
import { readApprovalPolicy, readSandboxPolicy } from "./parts/policies.ts";
import { readSkills } from "./parts/skills.ts";
import { readSubagents } from "./parts/subagents.ts";
import { parseUserMd } from "./parts/user-md.ts";
import { readCommandHooks } from "./plugin/hooks.ts";
import { type Plugin, readPlugin } from "./plugin/plugin.ts";
import { reportClaudeSettings } from "./plugin/settings.ts";
import { Reader } from "./read/reader.ts";
import { knownNames } from "./tool-names.ts";
import type { Bundle } from "./types.ts";

/**
 * Reads a folder and runs nothing in it. Whatever is wrong in the folder is in `diagnostics`;
 * it rejects only if there is no such folder. The reads are synchronous, which is faster for many small files.
 */
export async function loadBundle(path: string): Promise<Bundle> {
  const reader = new Reader(realFolder(path));
  const plugin = readPlugin(reader);
  return plugin ? readAsPlugin(reader, plugin) : readAsBundle(reader);
}

async function readAsBundle(reader: Reader): Promise<Bundle> {
  const declared = readManifest(reader);
  reportNearMisses(reader);
  const userMd = reader.text(BUNDLE_FILES.USER_MD) ?? null;
  parseUserMd(userMd, reader);
  const mcpConfig = readMcpConfig(reader);
  const tools = readTools(reader);
  const toolNames = knownNames(tools, mcpConfig?.servers);
  const hasTriggers = reader.has(BUNDLE_FILES.SCHEDULES_DIR) || reader.has(BUNDLE_FILES.WEBHOOKS_DIR);
  const subagents = readSubagents(reader, toolNames);
  const approvalPolicy = readApprovalPolicy(reader, toolNames, subagents);
  const commandHooks = readCommandHooks(reader);
  reportClaudeSettings(reader, approvalPolicy, commandHooks);
  return {
    path: reader.root,
    ...declared,
    agentsMd: reader.text(BUNDLE_FILES.AGENTS_MD) ?? null,
    userMd,
    mcpConfig,
    approvalPolicy,
    sandboxPolicy: readSandboxPolicy(reader),
    skills: readSkills(reader),
    tools,
    hooks: readHooks(reader),
    commandHooks,
    commands: readCommands(reader),
    subagents,
    triggers: hasTriggers ? (await import("./parts/triggers.ts")).readTriggers(reader, toolNames) : [],
    channels: reader.has(BUNDLE_FILES.CHANNELS_DIR)
      ? (await import("./parts/channels.ts")).readChannels(reader)
      : [],
    hasKnowledge: reader.find(BUNDLE_FILES.KNOWLEDGE_DIR, "folder") !== undefined,
    outwardLinks: reader.outwardLinks,
    diagnostics: reader.diagnostics,
  };
}

/** Claude Code reads no AGENTS.md, tools/ or knowledge/ in a plugin, so there they are the author's own files. */
function readAsPlugin(reader: Reader, plugin: Plugin): Bundle {
  const mcpConfig = readMcpConfig(reader, plugin);
  const toolNames = knownNames([], mcpConfig?.servers);
  const subagents = readSubagents(reader, toolNames, plugin);
  return {
    path: reader.root,
    plugin: plugin.name,
    manifest: { ...DEFAULT_MANIFEST, ...plugin.manifest },
    agentsMd: null,
    userMd: null,
    mcpConfig,
    approvalPolicy: readApprovalPolicy(reader, toolNames, subagents),
    sandboxPolicy: readSandboxPolicy(reader),
    skills: readSkills(reader, plugin),
    tools: [],
    hooks: [],
    commandHooks: readCommandHooks(reader, plugin),
    commands: readCommands(reader, plugin),
    subagents,
    triggers: [],
    channels: [],
    hasKnowledge: false,
    outwardLinks: reader.outwardLinks,
    diagnostics: reader.diagnostics,
  };
}

function realFolder(path: string): string {
  let real: string;
  try {
    real = realpathSync(path);
  } catch (cause) {
    const hint = "Name a bundle's folder or archive, or make one with `ab init`.";
    const message = `there is no bundle at ${resolve(path)} (${(cause as NodeJS.ErrnoException).code})`;
    throw new Failure("BUNDLE_NOT_FOUND", message, { hint, cause });
  }
  if (statSync(real).isDirectory()) return real;
  throw new Failure("BUNDLE_NOT_FOUND", `${path} is not a folder`);
}
