// What the wrapper prints for a host. Codex runs the tool if it meets one key that it does not expect.
import type { HookResult } from "../../wire/hooks.ts";
import type { Fields, Payload } from "../../wire/hosts/native.ts";
import type { Host } from "../host.ts";
import type { Unasked } from "../setbacks.ts";
import { nativeTool } from "./calls.ts";

/** `updatedInput` is in the host's terms by now. */
export type Ruling = HookResult & {
  /** Overrides the host's own choice of whether to ask the user. */
  approval?: { decision: "allow" | "ask"; reason?: string };
  /** Set if this ruling stops the call unless a person agrees. */
  needsUser?: Unasked;
};

const TAKES_CONTEXT = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"];

function specific(payload: Payload, fields: Fields): Fields {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  if (given.length === 0) return {};
  return { hookSpecificOutput: { hookEventName: payload.hook_event_name, ...Object.fromEntries(given) } };
}

function withheld(host: Host, payload: Payload, reason: string): Fields {
  const text = `The result was withheld: ${reason}`;
  const block = { decision: "block", reason: text };
  if (host.denyReplaces) return block;
  const replace = nativeTool(host, payload.tool_name)?.replace;
  const updatedToolOutput = payload.tool_name?.startsWith("mcp__")
    ? [{ type: "text", text }]
    : replace?.(Object(payload.tool_response), text);
  return { ...block, ...specific(payload, { updatedToolOutput }) };
}

const refuseCall = (_: Host, payload: Payload, reason: string): Fields =>
  specific(payload, { permissionDecision: "deny", permissionDecisionReason: reason });

const DENIALS: Record<string, (host: Host, payload: Payload, reason: string) => Fields> = {
  PreToolUse: refuseCall,
  PreSkillShellCommand: refuseCall,
  PermissionRequest: (_, payload, message) => specific(payload, { decision: { behavior: "deny", message } }),
  UserPromptSubmit: (_, __, reason) => ({ decision: "block", reason }),
  Stop: (_, __, reason) => ({ decision: "block", reason }),
  PostToolUse: withheld,
  PostToolUseFailure: (_, payload, reason) => specific(payload, { additionalContext: reason }),
};

/** Empty when there is nothing to say. */
export function nativeOutput(host: Host, payload: Payload, ruling: Ruling): Fields {
  const event = payload.hook_event_name;
  if (ruling.outcome === "deny") return DENIALS[event]?.(host, payload, ruling.reason) ?? {};
  const { additionalContext, updatedInput, approval } = ruling;
  if (event === "PermissionRequest") {
    return specific(payload, {
      decision: approval?.decision === "allow" ? { behavior: "allow", updatedInput } : undefined,
    });
  }
  if (event !== "PreToolUse") {
    return TAKES_CONTEXT.includes(event) ? specific(payload, { additionalContext }) : {};
  }
  // Codex takes a changed input only beside "allow", which there approves nothing.
  const decision = host.hookDecides
    ? { permissionDecision: approval?.decision, permissionDecisionReason: approval?.reason }
    : { permissionDecision: updatedInput ? "allow" : undefined };
  return specific(payload, { ...decision, updatedInput, additionalContext });
}
