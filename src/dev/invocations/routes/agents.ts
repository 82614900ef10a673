// `agent:main` and `agent:<subagent>`: one turn, in a conversation that the chat can take up.

import { OPERATOR } from "../../../store/types.ts";
import { whenAborted } from "../../../system/waiting.ts";
import { textContent, textOf } from "../../../wire/content.ts";
import type { DocumentNode } from "../../../wire/dev/document.ts";
import { describeStop, type SessionEvent, type TurnOptions } from "../../../wire/events.ts";
import { Failure } from "../../../wire/failure.ts";
import type { Epoch } from "../../project/epoch.ts";
import { blockNode } from "./nodes.ts";
import { type Finish, identify, type RouteLister, type RouteRun, type RouteServices } from "./route.ts";
import { providerOf } from "./tools.ts";

const PROMPT = {
  type: "object",
  properties: { prompt: { type: "string", pattern: "\\S", description: "What to ask" } },
  required: ["prompt"],
  additionalProperties: false,
};

/** Builds a turn's document from its events, and notes what it used. */
class Transcript {
  readonly nodes: DocumentNode[] = [];
  readonly toolTimes = new Map<string, number>();
  readonly #calls = new Map<string, { index: number; args: DocumentNode; timestamp: number }>();
  #model = { name: "", timestamp: 0 };

  constructor(private readonly run: RouteRun) {}

  add(event: SessionEvent): void {
    const { run, nodes } = this;
    if (event.type === "assistant.delta") run.stream(event.token);
    else if (event.type === "tool.call.progress") run.progress(event);
    else if (event.type === "model.started") this.#model = { name: event.model, timestamp: event.timestamp };
    else if (this.#apply(event)) run.show(nodes);
  }

  /** False if the event changes nothing that is shown. */
  #apply(event: SessionEvent): boolean {
    const { run, nodes } = this;
    if (event.type === "assistant.message") {
      const { name, timestamp } = this.#model;
      run.recordProvider({ id: "model", name, status: "mounted", durationMs: event.timestamp - timestamp });
      const text = textOf(event.content);
      return text !== "" && nodes.push({ kind: "markdown", text }) > 0;
    }
    if (event.type === "tool.call.started") {
      const args: DocumentNode = { kind: "json", value: event.args };
      this.#calls.set(event.callId, { index: nodes.length, args, timestamp: event.timestamp });
      nodes.push({ kind: "result", title: event.tool, children: [args] });
      return true;
    }
    const call = event.type === "tool.call.completed" && this.#calls.get(event.callId);
    // The text of a model call that starts again is void, and showing the document again drops it.
    if (!call) return event.type === "model.retrying";
    const { tool, result, denial } = event;
    const output: DocumentNode[] = result.isError
      ? [{ kind: "error", code: denial ? "DENIED" : "TOOL_ERROR", message: textOf(result.content) }]
      : result.content.map(blockNode);
    nodes[call.index] = { kind: "result", title: tool, children: [call.args, ...output] };
    if (!denial) this.toolTimes.set(tool, (this.toolTimes.get(tool) ?? 0) + event.timestamp - call.timestamp);
    return true;
  }
}

export async function runTurn(
  epoch: Epoch,
  run: RouteRun,
  services: RouteServices,
  prompt: string,
  options: TurnOptions,
): Promise<Finish> {
  const { sessionId = "" } = run.running;
  const transcript = new Transcript(run);
  const turn = await services.sessions.send({ user: OPERATOR, sessionId }, textContent(prompt), {
    requestId: run.id,
    attended: true,
    protocol: "dev",
    options,
  });
  whenAborted(run.signal, () => turn.interrupt());
  for await (const event of turn.subscribe()) {
    transcript.add(event);
    if (event.type !== "question") continue;
    run.progress({ message: `Waiting for your answer: ${event.question}` });
    services.offerInChat(sessionId, run.id);
  }
  const end = await turn.ended;
  if (end.type === "error") throw new Failure(end.code, end.message);
  if (end.type === "session.interrupted") {
    throw new Failure("INTERRUPTED", "The turn was interrupted from the chat.");
  }
  if (end.stop) throw new Failure("INCOMPLETE", describeStop(end));

  const subagent = epoch.bundle.subagents.find(({ name }) => name === options.subagent);
  const { tools } = await epoch.agent.toolbox(epoch.scope, epoch.scope.workspace, subagent);
  for (const [toolName, durationMs] of transcript.toolTimes) {
    const tool = tools.get(toolName);
    if (!tool) continue;
    const [id, name] = providerOf(tool);
    run.recordProvider({ id, name, status: "mounted", durationMs });
  }
  const { content, output, usage } = end;
  return {
    outcome: { kind: "success" },
    nodes: transcript.nodes,
    result: { content, output, usage },
    projection: { mcp: { content: textContent(content) }, cli: { text: content, exitCode: 0 } },
  };
}

export const agentRoutes: RouteLister = (epoch) => {
  const { manifest, subagents } = epoch.bundle;
  return [undefined, ...subagents].map((subagent) => ({
    // A subagent that is itself called `main` must not hide the agent.
    ...identify("agent", subagent?.name.replace(/^main$/, "subagents/main") ?? "main"),
    description: subagent?.description ?? manifest.description,
    file: subagent?.file,
    inputSchema: PROMPT,
    run: (run, services) =>
      runTurn(epoch, run, services, Object(run.input).prompt, { subagent: subagent?.name }),
  }));
};
