// The one tool: a message to the agent. A call is one turn of a session.

import type { CallToolResult, ServerContext, Tool } from "@modelcontextprotocol/server";
import type { Owner } from "../../sandbox/types.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Subscription } from "../../sessions/subscription.ts";
import type { Reply } from "../../sessions/turn/questions.ts";
import { newId } from "../../system/ids.ts";
import { type Prompt, textContent } from "../../wire/content.ts";
import { describeStop, isTurnEnd, type Question, type TurnEnd } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import type { Caller } from "../auth/callers.ts";
import { readAs } from "../reading.ts";
import { denialNote, type Identity } from "../translation.ts";
import { attachmentIn, FILES_INPUT, type FileInput, linksTo, uriOf } from "./files.ts";
import { reportProgress } from "./progress.ts";

export const CHAT = "chat";

/** What the ids of this front end's turns begin with. */
const TURN_PREFIX = "mcp";

export const CHAT_INPUT = {
  type: "object" as const,
  properties: {
    message: { type: "string", pattern: "\\S", description: "What to ask or tell the agent" },
    sessionId: { type: "string", description: "From an earlier result, to go on with that conversation" },
    files: FILES_INPUT,
  },
  required: ["message"],
  additionalProperties: false,
};

export type ChatInput = { message: string; sessionId?: string; files?: FileInput[] };

export const promptOf = ({ message, files = [] }: ChatInput): Prompt => [
  ...textContent(message),
  ...files.map(attachmentIn),
];

export function chatTool({ name, description }: Identity): Tool {
  return {
    name: CHAT,
    title: name,
    description: `Send a message to the agent "${name}" and get its answer. ${description}`,
    inputSchema: CHAT_INPUT,
    outputSchema: {
      type: "object",
      properties: {
        answer: { type: "string" },
        sessionId: { type: "string" },
        output: { description: "The answer as a value, if the agent has an output schema" },
        files: { type: "array", items: { type: "string" }, description: "The resources that the agent sent" },
      },
      required: ["answer", "sessionId"],
    },
  };
}

export const errorResult = (text: string): CallToolResult => ({ content: textContent(text), isError: true });

/**
 * Names an open question to whichever replica gets its answer. It needs no signature: the session must be the
 * caller's own, and the question must still be open in it.
 */
export function ticketOf(sessionId: string, { questionId, binding }: Question): string {
  return [sessionId, questionId, binding].join(".");
}

export function readTicket(ticket: string): Omit<Reply, "answer"> & { sessionId: string } {
  const [sessionId = "", questionId = "", binding = ""] = ticket.split(".");
  return { sessionId, questionId, binding };
}

/** One request's view of a turn. */
export class ChatCall {
  readonly #denied = new Set<string>();
  readonly #owner: Owner;

  constructor(
    private readonly sessions: Sessions,
    private readonly caller: Caller,
    private readonly context: ServerContext,
    readonly sessionId: string,
  ) {
    this.#owner = { user: caller.user, sessionId };
  }

  async start(prompt: Prompt, attended: boolean): Promise<Subscription> {
    const { mcpReq, http } = this.context;
    const trace = traceContextOf(mcpReq._meta, http?.req?.headers);
    const request = {
      requestId: newId(TURN_PREFIX),
      attended,
      protocol: "mcp" as const,
      trace,
      credential: this.caller.credential,
    };
    return (await this.sessions.send(this.#owner, prompt, request)).subscribe();
  }

  /** A client that drops a question sends no word of it, so its next message is what stops the waiting turn. */
  async dropQuestion(): Promise<void> {
    const { sessions } = this;
    if ((await sessions.get(this.#owner)).state !== "running") return;
    const { question, events } = await sessions.subscribe(this.#owner, "latest");
    events[Symbol.dispose]();
    if (`${question?.requestId}`.startsWith(`${TURN_PREFIX}_`)) await sessions.interrupt(this.#owner);
  }

  /** Answers the question that a turn waits for, and gives what follows. Without an answer, gives the question again. */
  async rejoin(ticket: string, answer?: Reply["answer"]): Promise<Subscription | Question> {
    const { sessions } = this;
    const { questionId, binding } = readTicket(ticket);
    const { question, events } = await sessions.subscribe(this.#owner, "latest");
    using opened = new DisposableStack();
    opened.use(events);
    const isOpen = question?.questionId === questionId;
    if (isOpen && answer === undefined) return question;
    if (!isOpen || !(await sessions.answer(this.#owner, { questionId, binding, answer: answer ?? false }))) {
      throw new Failure(
        "QUESTION_CLOSED",
        `That question is no longer open in the session ${this.sessionId}.`,
      );
    }
    opened.move();
    return events;
  }

  /** Waits for the turn's end, or for a result from `ask`. Cancelling, or a lapsed token, stops the turn. */
  async result<Asked>(
    events: Subscription,
    cancelled: AbortSignal,
    ask: (question: Question) => Asked | Promise<undefined>,
  ): Promise<CallToolResult | Asked> {
    using progress = reportProgress(this.context);
    let result: CallToolResult | Asked | undefined;
    try {
      for await (const event of readAs(this.caller, events, cancelled)) {
        progress?.note(event);
        if (event.type === "approval.unavailable") this.#denied.add(event.tool);
        if (event.type === "question") result = await ask(event);
        if (isTurnEnd(event)) {
          const ending = this.#ending(event);
          result = {
            ...ending,
            content: [...ending.content, ...linksTo(event.files ?? [], this.context.http?.req)],
          };
        }
        if (result) return result;
      }
      return errorResult("The call was cancelled.");
    } finally {
      if (!result) await this.sessions.interrupt(this.#owner);
    }
  }

  #ending(end: TurnEnd): CallToolResult {
    const { sessionId } = this;
    const pointer = `sessionId: ${sessionId}`;
    if (end.type === "error") return errorResult(`${end.message}\n\n${pointer}`);
    if (end.type === "session.interrupted") return errorResult(`The turn was interrupted.\n\n${pointer}`);
    const answer = end.content + denialNote(this.#denied);
    if (end.stop) return errorResult([describeStop(end), answer, pointer].filter(Boolean).join("\n\n"));
    const structuredContent = { answer, sessionId, output: end.output, files: end.files?.map(uriOf) };
    return { content: [answer, pointer].flatMap(textContent), structuredContent };
  }
}
