// Translates the event stream into the socket protocol's frames.
import type { History } from "../../sessions/history.ts";
import type { TurnPage } from "../../sessions/turn-pages.ts";
import { attachmentsOf, type Message, textOf, type Usage } from "../../wire/content.ts";
import type { AgentEvent, SessionEvent, SessionRecord, Stamp } from "../../wire/events.ts";
import { downloadOf, type FileInfo } from "../../wire/files.ts";
import type { Body, Envelope, HistoryPage, Payloads, QuestionFrame } from "../../wire/serving/socket.ts";
import { SUMMARIES, shownTo } from "../../wire/serving/summaries.ts";

/**
 * Events are numbered this far apart on the wire. Replies to commands take the numbers between, so that they
 * rise with the rest and any number that a client has seen is one that it can resume from.
 */
export const SEQUENCE_SPACING = 100;

export function envelope(
  body: Body,
  stamp: Pick<Envelope, "eventId" | "sessionId" | "requestId" | "sequence" | "timestamp">,
): Envelope {
  const { eventId, sessionId, requestId, sequence, timestamp } = stamp;
  const { type, payload } = body;
  const frame = {
    version: "1.0",
    eventId,
    id: eventId,
    type,
    timestamp,
    sessionId,
    requestId,
    source: "ab",
    sequence,
    payload,
    meta: {},
  };
  return frame as Envelope;
}

export function frameOf(sessionId: string, event: SessionEvent): Envelope | QuestionFrame | undefined {
  const sequence = event.sequence * SEQUENCE_SPACING;
  if (event.type === "question") {
    const { type, questionId, questionType, question, binding, approval, agent, secret, link } = event;
    return {
      type,
      sessionId,
      requestId: questionId,
      sequence,
      questionType,
      question,
      binding,
      approval,
      agent,
      secret,
      link,
    };
  }
  const body = bodyOf(sessionId, event);
  const { requestId, timestamp } = event;
  return (
    body && envelope(body, { eventId: `${sessionId}-${sequence}`, sessionId, requestId, sequence, timestamp })
  );
}

const ifAny = (usage: Usage): Usage | undefined =>
  usage.inputTokens + usage.outputTokens > 0 ? usage : undefined;

function said(content: Message["content"]): { content: string; attachments?: FileInfo[] } {
  const attachments = attachmentsOf(content);
  return { content: textOf(content), attachments: attachments[0] && attachments };
}

function bodyOf(sessionId: string, event: AgentEvent & Partial<Stamp>): Body | undefined {
  switch (event.type) {
    case "assistant.delta":
    case "reasoning.delta":
      return { type: event.type, payload: { token: event.token } };
    case "turn.started":
      return { type: event.type, payload: said(event.content) };
    case "steer.queued":
      return { type: event.type, payload: { steerId: event.steerId, ...said(event.content) } };
    case "turn.steered":
      return {
        type: event.type,
        payload: { steerId: event.steerId, ...said(event.content), reply: event.reply },
      };
    case "subagent.step": {
      const { type, callId, agent } = event;
      const step = bodyOf(sessionId, event.step);
      return step && { type, payload: { callId, agent, step } };
    }
    case "file.sent":
      return { type: event.type, payload: { callId: event.callId, file: downloadOf(sessionId, event.file) } };
    case "assistant.message": {
      // The last message of a turn goes out as `assistant.final`.
      const isLast = !event.unfinished && !event.content.some(({ type }) => type === "tool-call");
      const content = isLast ? "" : textOf(event.content);
      return content ? { type: event.type, payload: { content } } : undefined;
    }
    case "tool.call.completed": {
      const { type, callId, tool, denial, interrupted, result } = event;
      const text = textOf(result.content);
      const images = result.content.filter((part) => part.type === "image");
      const optional = {
        denial,
        interrupted,
        error: result.isError ? text : undefined,
        images: images[0] && images,
      };
      return { type, payload: { callId, tool, result: text, ...optional } };
    }
    case "session.rewound":
      return { type: event.type, payload: { before: event.before * SEQUENCE_SPACING } };
    case "question.closed":
      return { type: event.type, payload: { questionId: event.questionId } };
    case "session.interrupted":
      return {
        type: event.type,
        payload: { interrupted: true, wasProcessing: true, cause: event.cause, usage: ifAny(event.usage) },
      };
    case "error":
      return errorBody(event.code, event.message, ifAny(event.usage));
    case "tool.call.started":
    case "tool.call.progress":
    case "model.retrying":
    case "notice":
    case "assistant.final": {
      const { type, sequence: _sequence, requestId: _requestId, timestamp: _timestamp, ...payload } = event;
      return { type, payload } as Body;
    }
    default:
      return undefined;
  }
}

/** The codes that a client can act on. For any other failure the message says enough. */
const CODES = new Set([
  "AGENT_NOT_FOUND",
  "BAD_SEQUENCE",
  "BUDGET",
  "BUSY",
  "CONTEXT_TOO_LONG",
  "DAILY_LIMIT",
  "EMPTY_MESSAGE",
  "FILE_NOT_FOUND",
  "FILE_REFUSED",
  "FORBIDDEN",
  "FORBIDDEN_FIELD",
  "MAX_TURNS",
  "NO_BUNDLE",
  "OUTPUT_INVALID",
  "PROMPT_DENIED",
  "SESSION_NOT_FOUND",
  "SHUTTING_DOWN",
  "STORE_ERROR",
  "TOO_LARGE",
  "TOO_MANY_TURNS",
]);

export function errorBody(code: string, message: string, usage?: Usage): Body {
  return {
    type: "error",
    payload: { code: CODES.has(code) ? code : "AGENT_ERROR", message, summary: SUMMARIES[code], usage },
  };
}

export function historyPage(sessionId: string, { messages, before }: History): HistoryPage {
  const history = messages.flatMap(({ role, content, files, stop, reason, unfinished, sequence }) =>
    role === "tool"
      ? []
      : {
          role,
          ...said(content),
          files: files?.map((file) => downloadOf(sessionId, file)),
          stop,
          reason,
          unfinished,
          sequence: sequence && sequence * SEQUENCE_SPACING,
        },
  );
  return { history, before: before && before * SEQUENCE_SPACING };
}

export function eventPage(
  user: string,
  sessionId: string,
  { events, before, through }: TurnPage,
): Payloads["session.events"] {
  return {
    events: events.flatMap((event) => frameOf(sessionId, shownTo(user, event)) ?? []),
    before: before && before * SEQUENCE_SPACING,
    through: through * SEQUENCE_SPACING,
  };
}

export function recordOf({ id, bundle, user, title, createdAt, updatedAt }: SessionRecord): SessionRecord {
  return { id, bundle, user, title, createdAt, updatedAt };
}
