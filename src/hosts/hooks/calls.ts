// Translates a host's tool call into `ab`'s terms, and a hook's changes back.
import { relative, resolve } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import type { Assessment } from "../../tools/tool.ts";
import { Failure } from "../../wire/failure.ts";
import type { Fields, NativeTool, Payload, TranslatedCall } from "../../wire/native.ts";
import { textOfResponse, translate } from "../../wire/native.ts";
import type { Host } from "../host.ts";
import { OWN_SERVER, type Plugin } from "../plugin/plugin.ts";
import { readRoster } from "../plugin/roster.ts";

/** One run of the hook wrapper. */
export interface Occasion {
  host: Host;
  plugin: Plugin;
  payload: Payload;
  /** The project's folder, which the host's shell may have left. */
  workspace: string;
  /** `AB_HOME`. */
  home: string;
}

export interface HostCall extends TranslatedCall {
  /** Absent for a built-in tool, whose input has to be looked at. */
  assessment?: Assessment;
}

export function nativeTool(host: Host, name = ""): NativeTool | undefined {
  return Object.hasOwn(host.tools, name) ? host.tools[name] : undefined;
}

/** As a model would write it in `ab`: paths from the workspace, and skills and subagents without the plugin's name. */
function localised(
  { tool, input }: TranslatedCall,
  { plugin, payload, workspace }: Occasion,
): TranslatedCall {
  const local = { ...input };
  if (typeof input.path === "string") {
    const path = resolve(payload.cwd, input.path);
    local.path = isWithin(workspace, path) ? relative(workspace, path) || "." : path;
  }
  for (const field of ["name", "agent"]) {
    const value = input[field];
    if (typeof value === "string") local[field] = value.replace(`${plugin.name}:`, "");
  }
  return { tool, input: local };
}

function otherCall(name: string, input: Fields, { host, plugin, home }: Occasion): HostCall {
  if (host.harmless.includes(name)) return { tool: name, input, assessment: { risk: "none" } };
  const unknown: Assessment = { risk: "high", reason: "ab does not know what it does" };
  for (const [key, server] of Object.entries(plugin.servers)) {
    const prefix = host.mcpPrefix(plugin.name, key);
    if (!name.startsWith(prefix)) continue;
    const offered = name.slice(prefix.length);
    const entry = readRoster(plugin, server, home).find((tool) => tool.offered === offered);
    const guess = server === OWN_SERVER ? offered : `mcp__${key}__${offered}`;
    return { tool: entry?.name ?? guess, input, assessment: entry?.assessment ?? unknown };
  }
  return { tool: name, input, assessment: unknown };
}

/** One call, but for a patch, which has one for each file. */
export function callsOf(occasion: Occasion, input = occasion.payload.tool_input ?? {}): HostCall[] {
  const { tool_name: name } = occasion.payload;
  if (!name) throw new Failure("HOOK_PAYLOAD", 'the event has no "tool_name"');
  const native = nativeTool(occasion.host, name);
  if (!native) return [otherCall(name, input, occasion)];
  return translate(native, input).map((call) => localised(call, occasion));
}

/** The host's input after a hook has changed `call`'s to `updated`. Fields that `ab` does not have stay as they were. */
export function rewrite(occasion: Occasion, call: TranslatedCall, updated: Fields): Fields {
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
    input[nativeField] = field === "path" && typeof value === "string" ? resolve(workspace, value) : value;
  }
  return input;
}

export function responseText({ host, payload }: Occasion): string {
  const response = payload.error ?? payload.tool_response ?? "";
  return textOfResponse(nativeTool(host, payload.tool_name), response);
}
