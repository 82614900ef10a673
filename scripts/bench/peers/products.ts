// How each product is started for the coding turn, and how its model calls its own tools.
import { join } from "node:path";
import { AB } from "../../../test/support/ab.ts";
import { benchBundle } from "../bundles.ts";
import type { Peers } from "./install.ts";
import type { Action } from "./script.ts";

const MODEL = "claude-sonnet-4-6";
const PROMPT = "Review this project.";

export interface Product {
  command: string[];
  format: "anthropic" | "responses";
  call(action: Action): object;
}

function abCall(action: Action): object {
  if ("pattern" in action) return { tool: "grep", args: { pattern: action.pattern } };
  if ("read" in action) return { tool: "read", args: { path: action.read } };
  if ("command" in action) return { tool: "bash", args: { command: action.command } };
  return {
    tool: "edit",
    args: { path: action.edit, edits: [{ old: action.line, new: action.replacement }] },
  };
}

function piCall(action: Action): object {
  if (!("edit" in action)) return abCall(action);
  const edits = [{ oldText: action.line, newText: action.replacement }];
  return { tool: "edit", args: { path: action.edit, edits } };
}

function claudeCall(action: Action, root: string): object {
  if ("pattern" in action) return { tool: "Grep", args: { pattern: action.pattern, output_mode: "content" } };
  if ("read" in action) return { tool: "Read", args: { file_path: join(root, action.read) } };
  if ("command" in action) return { tool: "Bash", args: { command: action.command } };
  const change = { old_string: action.line, new_string: action.replacement };
  return { tool: "Edit", args: { file_path: join(root, action.edit), ...change } };
}

/** Codex searches and reads through its shell. `head` lets its search stop early, as the others' do. */
function codexCall(action: Action): object {
  const shell = (cmd: string): object => ({ tool: "exec_command", args: { cmd, login: false } });
  if ("pattern" in action) return shell(`rg -n '${action.pattern}' . | head -200`);
  if ("read" in action) return shell(`cat ${action.read}`);
  if ("command" in action) return shell(action.command);
  const patch = `*** Update File: ${action.edit}\n@@\n-${action.line}\n+${action.replacement}`;
  return { tool: "apply_patch", input: `*** Begin Patch\n${patch}\n*** End Patch` };
}

/** Only `ab` runs commands in a sandbox. */
export function productsFor(peers: Peers, root: string): Record<string, Product> {
  const ab = [process.env.BENCH_BINARY ?? AB, "agent", "--bundle", benchBundle(), "--project", root];
  const tools = "Read,Edit,Grep,Bash";
  return {
    ab: { command: [...ab, "--max-turns", "100", "-p", PROMPT], format: "anthropic", call: abCall },
    "Claude Code": {
      command: [...peers.claude, "--model", MODEL, "--tools", tools, "--allowedTools", tools, "-p", PROMPT],
      format: "anthropic",
      call: (action) => claudeCall(action, root),
    },
    Codex: {
      command: [...peers.codex, "exec", "--sandbox", "danger-full-access", PROMPT],
      format: "responses",
      call: codexCall,
    },
    pi: {
      command: [...peers.pi, "--model", `anthropic/${MODEL}`, "--tools", "read,bash,edit,grep", "-p", PROMPT],
      format: "anthropic",
      call: piCall,
    },
  };
}
