// What a hook's exit status and output mean, as Claude Code reads them.

import type { Fields } from "../../wire/hosts/native.ts";
import { isRecord, tryParse } from "../../wire/json.ts";
import { joinNotes } from "../pipeline/hooks.ts";
import type { Exit } from "./process.ts";

export interface Reply {
  /** Why it objects. What follows from that depends on the event. */
  block?: string;
  /** Why it gave no answer, if that is to stop what it guards. */
  failure?: string;
  /** Why all work is to stop. */
  halt?: string;
  permission?: "allow" | "ask";
  permissionReason?: string;
  updatedInput?: Fields;
  updatedOutput?: unknown;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
}

/** At other events, output that is not JSON is dropped. */
const TAKES_TEXT = ["SessionStart", "UserPromptSubmit"];

const PERMISSIONS = new Map<unknown, Reply["permission"]>([
  ["allow", "allow"],
  ["approve", "allow"],
  ["ask", "ask"],
]);

const textIn = (value: unknown): string | undefined =>
  (typeof value === "string" && value.trim()) || undefined;

function readJson(json: Fields, event: string): Reply {
  const specific: Fields = Object(json.hookSpecificOutput);
  // A PermissionRequest hook nests its answer once more.
  const request: Fields = Object(specific.decision);
  const decision = specific.permissionDecision ?? request.behavior ?? json.decision;
  const reason = textIn(specific.permissionDecisionReason ?? request.message ?? json.reason);
  const updatedInput = specific.updatedInput ?? request.updatedInput;
  const isBlocked = decision === "deny" || decision === "block" || json.decision === "block";
  return {
    block: isBlocked ? (reason ?? `A ${event} hook objects.`) : undefined,
    halt:
      json.continue === false ? (textIn(json.stopReason) ?? `A ${event} hook ended the turn.`) : undefined,
    permission: PERMISSIONS.get(decision),
    permissionReason: reason,
    updatedInput: isRecord(updatedInput) ? updatedInput : undefined,
    updatedOutput: specific.updatedToolOutput ?? specific.updatedMCPToolOutput,
    context: textIn(specific.additionalContext),
    message: textIn(json.systemMessage),
  };
}

/** Undefined if the hook failed. */
export function readReply({ code, stdout, stderr }: Exit, event: string): Reply | undefined {
  const json = tryParse(stdout);
  const reply = isRecord(json) ? readJson(json, event) : undefined;
  if (code === 2) return { ...reply, block: textIn(stderr) ?? reply?.block ?? `A ${event} hook objects.` };
  if (reply || code !== 0) return reply;
  if (TAKES_TEXT.includes(event)) return { context: textIn(stdout) };
  // Malformed JSON may have been meant as an objection.
  return /^\s*\{\s*"/.test(stdout) ? undefined : {};
}

/** The hooks of one event run side by side, and the strictest answer wins. */
export function mergeReplies(replies: Reply[]): Reply {
  const all = (key: "block" | "failure" | "halt" | "context" | "message"): string | undefined =>
    joinNotes(...replies.map((reply) => reply[key]));
  const { permission, permissionReason } =
    replies.find((reply) => reply.permission === "ask") ?? replies.find((reply) => reply.permission) ?? {};
  return {
    block: all("block"),
    failure: all("failure"),
    halt: all("halt"),
    context: all("context"),
    message: all("message"),
    permission,
    permissionReason,
    updatedInput: replies.findLast((reply) => reply.updatedInput)?.updatedInput,
    updatedOutput: replies.findLast((reply) => reply.updatedOutput !== undefined)?.updatedOutput,
  };
}
