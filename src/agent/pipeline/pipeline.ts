// The one way to a tool: check input, `tool/before`, approval, run, cap output, `tool/after`.
import { capOutput } from "../../tools/output-cap.ts";
import type { Assessment, Tool, ToolContext } from "../../tools/tool.ts";
import { errorResult, type ToolResult, textContent, textOf } from "../../wire/content.ts";
import type { Approval, Denial } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import type { HookFacts } from "../../wire/hooks.ts";
import { isRecord } from "../../wire/json.ts";
import type { Decider } from "../../wire/serving/audit.ts";
import type { Span } from "../observer.ts";
import type { HookAnswer, HookedTurn, Hooks, Within } from "./hooks.ts";
import { inputProblem, meantInput } from "./input-check.ts";
import { onlyReads, PLAN_RULES } from "./plan.ts";
import type { Policy, Verdict } from "./policy.ts";

/** What the caller brings. A host has already run the hooks and asked, so it brings neither; deny rules still apply. */
export interface Gate {
  policy: Policy;
  hooks?: Hooks;
  /** Absent outside a conversation. */
  turn?: HookedTurn;
  /** The parent of the hooks' spans. */
  span?: Span;
  /** Rules that the user has allowed for the session. */
  granted?: string[];
  /** Others can speak in this turn, so no rule lets a call use the user's own credentials unasked. */
  isPublic?: boolean;
  /** Refuses every call that may change something. */
  readOnly?: boolean;
  /** Given the output before it is capped, unless a hook withholds or replaces it. */
  onWhole?(output: ToolResult): void;
  /** Called when the policy wants to ask. Gives who refused, if anyone did. Without it, calling is approving. */
  approve?(approval: Approval, assessment: Assessment): Promise<Denial | undefined>;
  /** Awaited once the call is cleared, just before it runs. Gives who has refused meanwhile, if anyone has. */
  admit?(cleared: Cleared): Promise<Denial | undefined>;
}

interface Cleared extends Assessment {
  args: unknown;
  by: Decider;
}

export interface Outcome {
  result: ToolResult;
  denial?: Denial;
  /** Set if the call was not run because a hook failed, which is nobody's denial. */
  hasHookFailed?: boolean;
  /** Why a hook has ended the turn. */
  halt?: string;
}

const REFUSALS: Partial<Record<Denial, string>> = {
  user: "the user did not approve this call. Do not try to get the same effect another way",
  timeout: "the user did not approve this call in time. Do not try to get the same effect another way",
  plan: `plan mode is on, and this call may change something. ${PLAN_RULES}`,
  unattended: "this call needs approval, and nobody can be asked in this run. Say so in your answer",
};

const PERSONAL: Verdict = { decision: "ask", reason: "it would use your own credentials", rules: [] };

const denied = (denial: Denial, reason = REFUSALS[denial]): Outcome => ({
  denial,
  result: errorResult(`Denied: ${reason}`),
});

const stoppedBy = ({ reason, halt, isFailure }: HookAnswer & { reason: string }): Outcome =>
  isFailure
    ? { hasHookFailed: true, result: errorResult(`Not run, because a hook that guards it failed: ${reason}`) }
    : { ...denied("hook", reason), halt };

/** Rejects only when the call is aborted: any other failure is a result that the model can act on. */
export async function callTool(
  tool: Tool,
  args: unknown,
  context: ToolContext,
  gate: Gate,
): Promise<Outcome> {
  try {
    return await clearAndRun(tool, args, context, gate);
  } catch (error) {
    context.signal.throwIfAborted();
    return { result: await capOutput(errorResult(describeError(error)), context) };
  }
}

async function clearAndRun(tool: Tool, args: unknown, context: ToolContext, gate: Gate): Promise<Outcome> {
  const { hooks, span, turn } = gate;
  const { signal, workspace } = context;
  let note: string | undefined;
  const hookEvent = (toolInput: unknown): HookFacts => ({
    sessionId: context.sessionId,
    cwd: context.workspace.enter(),
    host: "ab",
    toolName: tool.name,
    toolInput,
  });

  // A host's hooks and its user have approved the input as it stands, so there it may not change.
  let input = await checked(
    tool,
    context,
    hooks ? await meantInput(tool.input, args) : args,
    "Invalid input",
  );
  const fields = { tool_use_id: context.callId };
  const assess = async (): Promise<Assessment> => tool.assess(input, context);
  const within: Within = { owner: context, signal, span, workspace, turn, fields, assess };
  let before: HookAnswer | undefined;
  if (hooks?.has("tool/before")) {
    before = await hooks.run("tool/before", hookEvent(input), within);
    if (before.outcome === "deny") return stoppedBy(before);
    note = before.additionalContext;
    if (before.updatedInput !== undefined) {
      input = await checked(tool, context, before.updatedInput, "The tool/before hook left invalid input");
    }
  }

  const assessment = await tool.assess(input, context);
  if (gate.readOnly && !onlyReads(tool, assessment)) return denied("plan");
  const call = { callId: context.callId, tool: tool.name, args: input };
  let verdict = decide(tool, assessment, gate, before);
  if (verdict.decision === "ask" && gate.approve && hooks?.commands?.has("PermissionRequest")) {
    const asked = await hooks.commands.run("PermissionRequest", hookEvent(input), within);
    if (asked.outcome === "deny") return stoppedBy(asked);
    // What it has approved is another call than this one, if it has changed the input.
    if (asked.permission === "allow" && !asked.updatedInput) verdict = decide(tool, assessment, gate, asked);
  }
  const isGuarded = gate.isPublic && verdict.decision !== "deny" && (await tool.isPersonal?.(context));
  const by = await clear(call, assessment, isGuarded ? PERSONAL : verdict, gate);
  if (typeof by !== "string") return by;
  const approved = by === "user" && gate.approve ? assessment.change : undefined;
  const lateDenial = await gate.admit?.({ ...assessment, args: input, by });
  if (lateDenial) return denied(lateDenial);
  context.signal.throwIfAborted();

  const output = await tool
    .run(input, { ...context, approved })
    .catch((error) => errorResult(describeError(error)));
  context.signal.throwIfAborted();
  const capped = await capOutput(output, context);
  let after: HookAnswer = { outcome: "continue" };
  if (hooks?.has("tool/after")) {
    const event = { ...hookEvent(input), toolResponse: textOf(capped.content) };
    after = await hooks.run("tool/after", event, { ...within, hasFailed: capped.isError });
  }
  if (after.outcome === "continue" && after.output === undefined) gate.onWhole?.(output);
  return { result: afterHook(capped, after, note), ...(after.halt && { halt: after.halt }) };
}

/** The result as `tool/after` leaves it. `earlier` is what `tool/before` had to add. */
export function afterHook(result: ToolResult, after: HookAnswer, earlier?: string): ToolResult {
  if (after.outcome === "deny") return errorResult(`The result was withheld: ${after.reason}`);
  const { output, additionalContext } = after;
  const shown = output === undefined ? result : { content: textContent(output), isError: result.isError };
  const notes = [earlier, additionalContext].flatMap((note) => (note ? textContent(note) : []));
  return { ...shown, content: [...shown.content, ...notes] };
}

/** A hook's "allow" counts as one of the bundle's rules, so deny and ask rules and the operator's ceiling still hold. */
function decide(tool: Tool, assessment: Assessment, gate: Gate, hook?: HookAnswer): Verdict {
  const policy = hook?.permission === "allow" ? gate.policy.allowing([tool.name]) : gate.policy;
  const verdict = policy.decide(tool.name, assessment, gate.granted ?? []);
  if (hook?.permission !== "ask" || verdict.decision === "deny") return verdict;
  return { decision: "ask", reason: hook.permissionReason ?? "a hook asks for approval", rules: [] };
}

async function checked(
  tool: Tool,
  context: ToolContext,
  input: unknown,
  complaint: string,
): Promise<unknown> {
  const problem = await (tool.check && isRecord(input)
    ? tool.check(input, context)
    : inputProblem(tool.input, input, tool.checksText));
  if (problem) throw new Error(`${complaint} for ${tool.name}: ${problem}`);
  return input;
}

/** Gives who allowed the call, or else its refusal. */
async function clear(
  call: Pick<Approval, "callId" | "tool" | "args">,
  assessment: Assessment,
  { decision, isByRule, reason, rules }: Verdict,
  gate: Gate,
): Promise<Decider | Outcome> {
  if (decision === "deny") return denied("rule", reason);
  if (decision === "allow") return isByRule ? "rule" : "policy";
  const risk = assessment.risk === "none" ? "low" : assessment.risk;
  const denial = await gate.approve?.(
    { ...call, risk, reason, change: assessment.change, rules },
    assessment,
  );
  return denial ? denied(denial) : "user";
}
