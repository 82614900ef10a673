// Translates a host's tool call into `ab`'s terms, and a hook's changes back.
import { relative, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { expandHome } from "../../system/environment.ts";
import type { Assessment } from "../../tools/tool.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields, NativeTool, Payload, TranslatedCall } from "../../wire/hosts/native.ts";
import { textOfResponse, translate } from "../../wire/hosts/native.ts";
import { type BuiltinName, builtinOf } from "../../wire/tools/builtin-tools.ts";
import type { Host } from "../host.ts";
import { OWN_SERVER, type Plugin } from "../plugin/plugin.ts";
import { readRoster } from "../plugin/roster.ts";
import type { RunFacts } from "../run-facts.ts";

/** One run of the hook wrapper. */
export interface Occasion {
  host: Host;
  plugin: Plugin;
  payload: Payload;
  /** The project's folder, which the host's shell may have left. */
  workspace: string;
  /** `AB_HOME`. */
  home: string;
  run: RunFacts;
}

export interface HostCall extends TranslatedCall {
  /** The folder that its path starts from, if that is a worktree of the workspace. */
  root?: string;
  /** Absent for a built-in tool, whose input has to be looked at. */
  assessment?: Assessment;
  /** For a tool of the host that is not translated: the built-in ones whose work it may do. */
  reaches?: BuiltinName[];
}

const UNKNOWN: Assessment = { risk: "high", reason: "ab does not know what it does" };

/** What a tool that nobody has classified may be doing. */
const ANY_WORK: BuiltinName[] = ["read", "write", "edit", "bash", "fetch", "task"];

export function nativeTool(host: Host, name = ""): NativeTool | undefined {
  return Object.hasOwn(host.tools, name) ? host.tools[name] : undefined;
}

/** A host trims a path and expands its `~`, not always before a hook sees it. */
export const hostPath = (path: string): string => expandHome(path.trim().replace(/^~$/, "~/"));

/** The workspace's file that a path in one of the host's worktrees is a copy of. Any other path is its own. */
export function originalOf(path: string, { host, workspace }: Occasion): string {
  const original = host.worktree ? path.replace(host.worktree, "") : path;
  return isWithin(workspace, original) ? original : path;
}

/** As a model would write it in `ab`: paths from the workspace, and skills and subagents without the plugin's name. */
function localised({ tool, input }: TranslatedCall, occasion: Occasion): HostCall {
  const { plugin, payload, workspace } = occasion;
  const local = { ...input };
  for (const field of ["name", "agent"]) {
    const value = input[field];
    if (typeof value === "string")
      local[field] = value.trim().replace(/^\//, "").replace(`${plugin.name}:`, "");
  }
  const path = resolve(payload.cwd, typeof input.path === "string" ? hostPath(input.path) : ".");
  const original = originalOf(path, occasion);
  const inner = isWithin(workspace, original) ? relative(workspace, original) : undefined;
  if (typeof input.path === "string") local.path = inner === "" ? "." : (inner ?? path);
  if (inner === undefined || original === path) return { tool, input: local };
  return { tool, input: local, root: resolve(path.slice(0, path.length - inner.length)) };
}

function otherCall(name: string, input: Fields, { host, plugin, home }: Occasion): HostCall {
  if (host.harmless.includes(name)) return { tool: name, input, assessment: { risk: "none" } };
  const kindred = Object.hasOwn(host.kindred, name) && host.kindred[name];
  if (kindred) {
    const { reaches, ...assessment } = kindred;
    return { tool: name, input, assessment, reaches };
  }
  for (const [key, server] of Object.entries(plugin.servers)) {
    const prefix = host.mcpPrefix(plugin.name, key);
    if (!name.startsWith(prefix)) continue;
    const offered = name.slice(prefix.length);
    const entry = readRoster(plugin, server, home).find((tool) => tool.offered === offered);
    const guess = server === OWN_SERVER ? offered : `mcp__${server}__${offered}`;
    return { tool: entry?.name ?? guess, input, assessment: entry?.assessment ?? UNKNOWN };
  }
  // As in `ab`, neither the manifest's tools nor a built-in tool's rules speak of MCP servers.
  return { tool: name, input, assessment: UNKNOWN, reaches: name.startsWith("mcp__") ? [] : ANY_WORK };
}

/** A tool may have gained another use, or another name for the field that rules look at. */
function lacksSubject({ tool, input }: TranslatedCall): boolean {
  const record = builtinOf(tool);
  return record?.pattern !== undefined && tool !== "task" && typeof input[record.subject] !== "string";
}

/** One call, but for a patch, which has one for each file. */
export function callsOf(occasion: Occasion, input = occasion.payload.tool_input ?? {}): HostCall[] {
  const { tool_name: name } = occasion.payload;
  if (!name) throw new Failure("HOOK_PAYLOAD", 'the event has no "tool_name"');
  const native = nativeTool(occasion.host, name);
  const calls = native && translate(native, input);
  if (!calls || calls.some(lacksSubject)) return [otherCall(name, input, occasion)];
  return calls.map((call) => localised(call, occasion));
}

/** The host's input after a hook has changed `call`'s to `updated`. Fields that `ab` does not have stay as they were. */
export function rewrite(occasion: Occasion, call: HostCall, updated: Fields): Fields {
  const { host, payload, workspace } = occasion;
  const native = nativeTool(host, payload.tool_name);
  if (!native) return updated;
  if (!native.fields) {
    throw new Failure("HOOK_REWRITE", `a hook changed this call, and ${host.title} cannot take the change`);
  }
  const input = { ...payload.tool_input };
  for (const [field, nativeField] of Object.entries(native.fields)) {
    const value = updated[field];
    if (value === call.input[field]) continue;
    // Codex would take a malformed change for a failed hook, and run the original.
    if (typeof call.input[field] === "string" && typeof value !== "string") {
      throw new Failure("HOOK_REWRITE", `the tool/before hook left invalid input: "${field}" must be text`);
    }
    input[nativeField] =
      field === "path" && typeof value === "string" ? resolve(call.root ?? workspace, value) : value;
  }
  return input;
}

export function responseText({ host, payload }: Occasion): string {
  const response = payload.error ?? payload.tool_response ?? "";
  return textOfResponse(nativeTool(host, payload.tool_name), response);
}
