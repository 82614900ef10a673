import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../wire/failure.ts";
import { reportNearMisses } from "./diagnostics/near-misses.ts";
import { BUNDLE_FILES } from "./files.ts";
import { readHooks, readTools } from "./parts/code.ts";
import { readManifest } from "./parts/manifest.ts";
import { readMcpConfig } from "./parts/mcp-config.ts";
import { readApprovalPolicy, readSandboxPolicy } from "./parts/policies.ts";
import { readSkills } from "./parts/skills.ts";
import { readSubagents } from "./parts/subagents.ts";
import { parseUserMd } from "./parts/user-md.ts";
import { Reader } from "./read/reader.ts";
import { knownNames } from "./tool-names.ts";
import type { Bundle } from "./types.ts";

/**
 * Reads a folder and runs nothing in it. Whatever is wrong in the folder is in `diagnostics`;
 * it rejects only if there is no such folder. The reads are synchronous, which is faster for many small files.
 */
export async function loadBundle(path: string): Promise<Bundle> {
  const reader = new Reader(realFolder(path));
  const declared = readManifest(reader);
  reportNearMisses(reader);
  const userMd = reader.text(BUNDLE_FILES.USER_MD) ?? null;
  parseUserMd(userMd, reader);
  const mcpConfig = readMcpConfig(reader);
  const tools = readTools(reader);
  const toolNames = knownNames(tools, mcpConfig?.servers);
  const hasTriggers = reader.has(BUNDLE_FILES.SCHEDULES_DIR) || reader.has(BUNDLE_FILES.WEBHOOKS_DIR);
  return {
    path: reader.root,
    ...declared,
    agentsMd: reader.text(BUNDLE_FILES.AGENTS_MD) ?? null,
    userMd,
    mcpConfig,
    approvalPolicy: readApprovalPolicy(reader, toolNames),
    sandboxPolicy: readSandboxPolicy(reader),
    skills: readSkills(reader),
    tools,
    hooks: readHooks(reader),
    subagents: readSubagents(reader, toolNames),
    triggers: hasTriggers ? (await import("./parts/triggers.ts")).readTriggers(reader, toolNames) : [],
    hasKnowledge: reader.find(BUNDLE_FILES.KNOWLEDGE_DIR, "folder") !== undefined,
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
