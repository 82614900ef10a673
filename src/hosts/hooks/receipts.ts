// Tells a dev server that a hook ran. Nothing here can change what the hook decided.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DEV_STATE } from "../../bundle/files.ts";
import type { Environment } from "../../system/environment.ts";
import { newId } from "../../system/ids.ts";
import { Failure } from "../../wire/failure.ts";
import type { HookName, HookResult } from "../../wire/hooks.ts";
import { denialNote } from "../../wire/hosts/denial.ts";
import type { Payload } from "../../wire/hosts/native.ts";
import type { KernelEvent, Receipt } from "../../wire/hosts/receipt.ts";
import { DEV_MARKER } from "../plugin/plugin.ts";
import type { Occasion } from "./calls.ts";

/** A real host is kept waiting for as long as this takes. */
const BUDGET_MS = 750;
const LOOPBACK_ORIGIN = /^http:\/\/(127\.0\.0\.1|\[::1\]):[1-9]\d{0,4}$/;

export interface HookRun {
  event: HookName;
  /** `performance.now()` before and after. */
  started: number;
  ended: number;
  ruling: HookResult;
  failure?: unknown;
}

const readJson = (path: string): Record<string, string> => JSON.parse(readFileSync(path, "utf8"));

function findEndpoint(dir: string, env: Environment): { url?: string; token?: string } {
  const { AGENT_BUNDLE_DEV_TRACE_URL: url, AGENT_BUNDLE_DEV_TRACE_TOKEN: token } = env;
  if (url) return { url, token };
  if (!existsSync(join(dir, DEV_MARKER))) return {};
  const { projectRoot = "" } = readJson(join(dir, DEV_MARKER));
  return readJson(join(projectRoot, DEV_STATE, "hook-receipts.json"));
}

const idOf = (value: unknown): string | undefined =>
  typeof value === "string" && value !== "" && value.length <= 256 ? value : undefined;

function lineageOf(payload: Payload): Receipt["lineage"] {
  const root = idOf(payload.session_id);
  const agent = idOf(payload.agent_id);
  if (!root) return { state: "unavailable", reason: "not-provided" };
  const place = agent ? { conversation: agent, parent: root, depth: 1 } : { conversation: root, depth: 0 };
  return { state: "available", source: "native", value: { ...place, root, resolution: "native" } };
}

function eventsOf({ started, ended, ruling, failure }: HookRun, payload: Payload): KernelEvent[] {
  const shown = [
    payload.prompt,
    payload.tool_input,
    payload.tool_response,
    payload.error,
    payload.last_assistant_message,
  ];
  const reason = ruling.outcome === "deny" ? idOf(denialNote(ruling.reason, shown)) : undefined;
  const end = { phase: "handler", sequence: 1, at: ended };
  // Only our own codes: any text that the bundle's code chose could hold a payload.
  const error = failure instanceof Failure ? { name: "Failure", code: failure.code } : { name: "Error" };
  return [
    { kind: "handler.start", phase: "handler", sequence: 0, at: started },
    failure
      ? { kind: "failure", ...end, error }
      : { kind: "handler.outcome", ...end, outcome: ruling.outcome, reason, durationMs: ended - started },
  ];
}

function receiptOf({ host, payload }: Occasion, run: HookRun, env: Environment): Receipt {
  const sessionId = idOf(payload.session_id);
  return {
    version: 1,
    execution: {
      event: run.event,
      executionId: newId("exe"),
      host: host.name,
      nativeEvent: payload.hook_event_name,
      tool: idOf(payload.tool_name),
    },
    events: eventsOf(run, payload),
    identity: {
      sessionId,
      conversationId: idOf(payload.agent_id) ?? sessionId,
      requestId: idOf(payload.tool_use_id),
    },
    lineage: lineageOf(payload),
    startedAt: new Date(performance.timeOrigin + run.started).toISOString(),
    devSession: env.AGENT_BUNDLE_DEV_SESSION?.slice(0, 256),
  };
}

/** Never rejects. */
export async function postReceipt(occasion: Occasion, run: HookRun, env: Environment): Promise<void> {
  try {
    const { url = "", token } = findEndpoint(occasion.plugin.dir, env);
    if (!LOOPBACK_ORIGIN.test(url) || !token) return;
    // The token goes to that origin alone: through no proxy, and after no redirect.
    await fetch(`${url}/api/trace/receipts`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(receiptOf(occasion, run, env)),
      proxy: false,
      redirect: "manual",
      signal: env.AGENT_BUNDLE_DEV_TRACE_WAIT ? undefined : AbortSignal.timeout(BUDGET_MS),
    });
  } catch {
    // The dev server has stopped or is slow, and the hook owes it nothing.
  }
}
