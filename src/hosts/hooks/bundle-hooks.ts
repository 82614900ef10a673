// Runs the bundle's hooks on a host's event.
import { type Hooks, joinNotes, type Within } from "../../agent/pipeline/hooks.ts";
import { MAX_HOOK_MS } from "../../code/messages.ts";
import type { HookEvent, HookFacts, HookName } from "../../wire/hooks.ts";
import type { Fields } from "../../wire/hosts/native.ts";
import { callsOf, type Occasion, responseText, rewrite } from "./calls.ts";
import type { Ruling } from "./output.ts";

export function eventOf({ host, payload, workspace }: Occasion, fields: Partial<HookEvent>): HookFacts {
  return { sessionId: payload.session_id, cwd: workspace, host: host.name, ...fields };
}

/** What the host has said of the event, for command hooks. A call's own fields are translated instead. */
export function passedOn({ payload }: Occasion): Within {
  const { tool_name: _name, tool_input: _input, tool_response: _response, cwd: _cwd, ...fields } = payload;
  return { fields, hasFailed: payload.error !== undefined };
}

export async function runToolHook(name: HookName, occasion: Occasion, hooks: Hooks): Promise<Ruling> {
  const notes: string[] = [];
  const toolResponse = name === "tool/after" ? responseText(occasion) : undefined;
  let updatedInput: Fields | undefined;
  let question: string | undefined;
  // One limit for all the files of a patch, so that the host never gives up first.
  const deadline = AbortSignal.timeout(MAX_HOOK_MS);
  for (const call of callsOf(occasion)) {
    const event = eventOf(occasion, {
      toolName: call.tool,
      toolInput: call.input,
      toolResponse,
      cwd: call.root ?? occasion.workspace,
    });
    const result = await hooks.run(name, event, { ...passedOn(occasion), signal: deadline });
    if (result.outcome === "deny") return result;
    if (result.output !== undefined)
      return { outcome: "deny", reason: `a hook put this in its place:\n${result.output}` };
    if (result.permission === "ask") question = result.permissionReason ?? "a hook asks for approval";
    if (result.additionalContext) notes.push(result.additionalContext);
    if (name === "tool/before" && result.updatedInput && !Bun.deepEquals(result.updatedInput, call.input)) {
      updatedInput = rewrite(occasion, call, result.updatedInput as Fields);
    }
  }
  if (question && !occasion.host.hookDecides) {
    return {
      outcome: "deny",
      reason: `This call needs approval (${question}), and ${occasion.host.title} cannot be made to ask.`,
    };
  }
  const approval = question ? ({ decision: "ask", reason: question } as const) : undefined;
  return { outcome: "continue", updatedInput, approval, additionalContext: joinNotes(...notes) };
}
