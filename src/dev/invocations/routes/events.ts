// `event:<event>`: one of the bundle's hooks, called as `ab` calls it or through a host's wrapper.

import { CLAUDE_EVENTS } from "../../../bundle/plugin/vocabulary.ts";
import type { HookFile, ResolvedBundle } from "../../../bundle/types.ts";
import { nativeEvent, nativePayload, projectHook, SAMPLE_EVENTS } from "../../../hosts/hooks/simulate.ts";
import { OPERATOR } from "../../../store/types.ts";
import type { JsonSchema } from "../../../wire/content.ts";
import type { DocumentNode } from "../../../wire/dev/document.ts";
import type { Projection } from "../../../wire/dev/invocations.ts";
import type { Fixture } from "../../../wire/dev/routes.ts";
import { TARGETS } from "../../../wire/dev/schema.ts";
import { Failure } from "../../../wire/failure.ts";
import {
  canDeny,
  HOST_NAMES,
  HOST_TITLES,
  type HookFacts,
  type HookName,
  type HookResult,
  type HostName,
} from "../../../wire/hooks.ts";
import type { Fields } from "../../../wire/hosts/native.ts";
import type { Epoch } from "../../project/epoch.ts";
import {
  type Finish,
  identify,
  outcomeOf,
  type RouteLister,
  type RouteRun,
  type RouteServices,
  withProvider,
} from "./route.ts";
import { runWrapper } from "./wrapper.ts";

const FIELDS: Record<Exclude<keyof HookFacts, "host">, JsonSchema> = {
  prompt: { type: "string", description: "What the user typed" },
  toolName: { type: "string", description: "Such as bash, or mcp__github__create_issue" },
  toolInput: { type: "object" },
  toolResponse: { type: "string", description: "The result's text" },
  answer: { type: "string", description: "The reply that the turn would end with" },
  sessionId: { type: "string", description: "By default, the invocation's id" },
  cwd: { type: "string", description: "By default, the workspace" },
};

function schemaOf(name: HookName): JsonSchema {
  const own = Object.keys(SAMPLE_EVENTS[name]) as (keyof typeof FIELDS)[];
  const fields = [...own, "sessionId", "cwd"] as const;
  const properties = Object.fromEntries(fields.map((field) => [field, FIELDS[field]]));
  return {
    type: "object",
    properties: { ...properties, host: { enum: TARGETS } },
    additionalProperties: false,
  };
}

/** It leaves out the session and the folder, which each run fills in. */
function sampleOf(name: HookName): Fixture {
  const inputs: Fixture["inputs"] = { ab: SAMPLE_EVENTS[name] };
  for (const host of HOST_NAMES) {
    const { session_id, cwd, ...payload } = nativePayload(host, name, {
      ...SAMPLE_EVENTS[name],
      sessionId: "",
      cwd: "",
    });
    inputs[host] = payload;
  }
  return { id: "sample", label: `A typical ${name} event`, inputs };
}

/** `answered` is what the hook said, of which a host hears only what can have an effect. */
function finish(
  name: HookName,
  result: HookResult,
  hosts: Projection["hosts"],
  answered = result.outcome,
): Finish {
  const denial = result.outcome === "deny" && canDeny(name) ? result.reason : undefined;
  const usual = answered === "deny" && !canDeny(name) ? `No effect: a ${name} hook cannot deny.` : "Continue";
  const nodes: DocumentNode[] = [
    { kind: "text", text: denial === undefined ? usual : `Denied: ${denial.replace(/^Denied: /, "")}` },
  ];
  if (result.outcome === "continue") {
    if (result.additionalContext) nodes.push({ kind: "context", text: result.additionalContext });
    if (result.updatedInput) nodes.push({ kind: "json", value: result.updatedInput });
  }
  return {
    outcome: outcomeOf(denial),
    denied: denial !== undefined,
    nodes,
    value: result,
    result,
    projection: { hosts },
  };
}

async function runHere(epoch: Epoch, run: RouteRun, name: HookName): Promise<Finish> {
  const event: HookFacts = {
    sessionId: run.id,
    cwd: epoch.runtime.project,
    host: "ab",
    ...Object(run.input),
  };
  epoch.runtime.trace.bind(event.sessionId, run.subject);
  const result = await withProvider(run, "code", "The bundle's code", async () => {
    let failure: unknown;
    const span = epoch.agent.observe(
      { user: OPERATOR, sessionId: event.sessionId },
      {
        hook: () => (end) => {
          failure = end?.failure;
        },
      },
    );
    const result = await epoch.agent.hooks.run(name, event, {
      signal: run.signal,
      span,
      workspace: epoch.scope.workspace,
    });
    if (failure) throw failure;
    return result;
  });
  return finish(
    name,
    result,
    HOST_NAMES.map((host) => ({ host, native: projectHook(host, name, event, result) })),
  );
}

/** The input may be the event as `ab` spells it, the host's own payload, or some of each. */
function payloadOf({ runtime }: Epoch, run: RouteRun, name: HookName, host: HostName): Fields {
  const { host: _, ...input } = Object(run.input);
  const native = Object.entries(input).filter(([key]) => !Object.hasOwn(FIELDS, key));
  const event = { sessionId: run.id, cwd: runtime.project, ...input };
  return { ...nativePayload(host, name, event), ...Object.fromEntries(native) };
}

async function runAsHost(
  epoch: Epoch,
  run: RouteRun,
  services: RouteServices,
  name: HookName,
  host: HostName,
): Promise<Finish> {
  const payload = { ...payloadOf(epoch, run, name, host), hook_event_name: nativeEvent(host, name) };
  const { exitCode, stdout, stderr, result, end } = await runWrapper(epoch, run, services, host, payload);
  if (end?.kind === "hook.failed") {
    const [, cause = stderr] = /^warning: (?:\[.*?\] )?(.*)/ms.exec(stderr) ?? [];
    const hint = `${HOST_TITLES[host]} is told to ${result.outcome}.`;
    throw new Failure("HOOK_FAILED", cause.split(/^debug: /m)[0]?.trim() ?? "", { hint });
  }
  const finished = finish(
    name,
    result,
    [{ host, native: JSON.parse(stdout || "{}") }],
    Object(end?.details).outcome,
  );
  return {
    ...finished,
    outcome: exitCode === 0 ? finished.outcome : { kind: "process-exit", exitCode },
    projection: { ...finished.projection, cli: { text: stdout + stderr, exitCode } },
  };
}

/** An event's route runs all that is hooked to it, and shows the bundle's own file if there is one. */
function hookedEvents({ hooks, commandHooks }: ResolvedBundle): HookFile[] {
  const declared = commandHooks.flatMap(({ event: native, file }) => {
    const event = CLAUDE_EVENTS[native];
    return event ? [{ event, file }] : [];
  });
  return [...new Map([...declared, ...hooks].map((hook) => [hook.event, hook])).values()];
}

export const eventRoutes: RouteLister = (epoch) =>
  hookedEvents(epoch.bundle).map(({ event: name, file }) => ({
    ...identify("event", name),
    file,
    inputSchema: schemaOf(name),
    fixtures: [sampleOf(name)],
    targets: [...TARGETS],
    run(run, services) {
      const { host } = run.running;
      return host ? runAsHost(epoch, run, services, name, host) : runHere(epoch, run, name);
    },
  }));
