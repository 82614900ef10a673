// The SDK's server for one request, in either era of the protocol.

import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  INVALID_PARAMS,
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/server/validators/cf-worker";
import { inputProblem } from "../../agent/pipeline/input-check.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { Subscription } from "../../sessions/subscription.ts";
import type { Question } from "../../wire/events.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { clip } from "../../wire/text.ts";
import type { Caller } from "../auth/callers.ts";
import { answerOf, formOf } from "../questions.ts";
import { shownError } from "../refusals.ts";
import { identityOf } from "../translation.ts";
import {
  CHAT,
  CHAT_INPUT,
  ChatCall,
  type ChatInput,
  chatTool,
  errorResult,
  promptOf,
  readTicket,
  ticketOf,
} from "./chat.ts";
import { readResource } from "./files.ts";
import { type Capabilities, callKey, canBeAsked, type LegacyMessages, showsForms } from "./legacy.ts";
import { getPrompt, listPrompts } from "./prompts.ts";

export interface Exchange {
  sessions: Sessions;
  caller: Caller;
  request: Request;
  /** Absent for a request of the 2026 revision. */
  legacy?: LegacyMessages;
}

const OPTIONS = {
  capabilities: { tools: {}, prompts: {}, resources: {} },
  // The default is a new Ajv for each request.
  jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
};

export function createServer(exchange: Exchange): Server {
  const { bundle } = exchange.sessions.agent();
  const identity = identityOf(bundle);
  const shown = (error: unknown): unknown =>
    shownError(exchange.caller.user, error, exchange.sessions.agents.runtime.log);
  const server = new Server({ name: identity.id, title: identity.name, version: identity.version }, OPTIONS);
  server.setRequestHandler("prompts/list", ({ params }) => listPrompts(bundle, params?.cursor));
  server.setRequestHandler("prompts/get", ({ params }) =>
    getPrompt(bundle, params.name, params.arguments?.arguments),
  );
  // A sent file is known only by its link, which the protocol allows.
  server.setRequestHandler("resources/list", () => ({ resources: [] }));
  server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
  server.setRequestHandler("resources/read", ({ params }) =>
    readResource(exchange.sessions, exchange.caller.user, params.uri).catch((error) =>
      Promise.reject(shown(error)),
    ),
  );
  server.setRequestHandler("tools/list", () => ({ tools: [chatTool(identity)] }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    if (params.name !== CHAT) {
      throw new ProtocolError(
        INVALID_PARAMS,
        `There is no tool "${clip(params.name, 100)}", only "${CHAT}".`,
      );
    }
    const problem = await inputProblem(CHAT_INPUT, params.arguments ?? {});
    if (problem) return errorResult(`Invalid input: ${problem}`);
    const input = params.arguments as ChatInput;
    try {
      if (!exchange.legacy) return await modernCall(exchange, input, context);
      const key = callKey(exchange.caller.user, exchange.request, context.mcpReq.id);
      return await exchange.legacy.cancellable(key, (cancelled) =>
        legacyCall(exchange, input, context, server, cancelled),
      );
    } catch (error) {
      if (error instanceof Failure) return errorResult(describeError(shown(error)));
      throw error;
    }
  });
  return server;
}

async function startCall(
  { sessions, caller }: Exchange,
  input: ChatInput,
  context: ServerContext,
  attended: boolean,
): Promise<[ChatCall, Subscription]> {
  const { sessionId } = input;
  const prompt = promptOf(input);
  const call = new ChatCall(sessions, caller, context, sessionId || (await sessions.create(caller.user)).id);
  if (sessionId) await call.dropQuestion();
  return [call, await call.start(prompt, attended)];
}

/** A question ends the request, and the client makes the call again with the answer. The turn waits meanwhile. */
async function modernCall(
  exchange: Exchange,
  input: ChatInput,
  context: ServerContext,
): Promise<CallToolResult | InputRequiredResult> {
  const { envelope, inputResponses, signal } = context.mcpReq;
  const asking =
    (sessionId: string) =>
    (question: Question): InputRequiredResult =>
      inputRequired({
        inputRequests: { [question.questionId]: inputRequired.elicit(formOf(question)) },
        requestState: ticketOf(sessionId, question),
      });

  const ticket = context.mcpReq.requestState<string>();
  if (ticket === undefined) {
    const capabilities: Capabilities | undefined = Reflect.get(envelope ?? {}, CLIENT_CAPABILITIES_META_KEY);
    const [call, events] = await startCall(exchange, input, context, showsForms(capabilities));
    return call.result(events, signal, asking(call.sessionId));
  }
  const { sessionId, questionId } = readTicket(ticket);
  const reply = inputResponses?.[questionId];
  const call = new ChatCall(exchange.sessions, exchange.caller, context, sessionId);
  const next = await call.rejoin(ticket, reply === undefined ? undefined : answerOf(reply));
  const ask = asking(sessionId);
  return next instanceof Subscription ? call.result(next, signal, ask) : ask(next);
}

/** A question is a request on the call's stream. Its id is its ticket, because the reply comes on its own. */
async function legacyCall(
  exchange: Exchange,
  input: ChatInput,
  context: ServerContext,
  server: Server,
  cancelled: AbortSignal,
): Promise<CallToolResult> {
  const [call, events] = await startCall(exchange, input, context, canBeAsked(exchange.request));
  const result = await call.result<never>(events, cancelled, async (question) => {
    const id = ticketOf(call.sessionId, question);
    const elicitation = {
      jsonrpc: "2.0" as const,
      id,
      method: "elicitation/create",
      params: formOf(question),
    };
    await server.transport?.send(elicitation, { relatedRequestId: context.mcpReq.id });
    return undefined;
  });
  // A cancelled request gets no response.
  if (cancelled.aborted) await server.close();
  return result;
}
