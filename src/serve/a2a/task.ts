// A task is one turn, and its context is the session. Its state is a fold over the turn's events.
import {
  type Artifact,
  type Message,
  type Part,
  Role,
  type StreamResponse,
  type Task,
  TaskState,
  type TaskStatus,
} from "@a2a-js/sdk";
import { newId } from "../../system/ids.ts";
import {
  describeStop,
  type Final,
  isTurnEnd,
  type Question,
  type SessionEvent,
  type Stamp,
  type StoredEvent,
} from "../../wire/events.ts";
import { nameOf } from "../../wire/files.ts";
import { filePart, partsOf, questionParts, textPart } from "./parts.ts";

/** The id says where in which session the turn's events begin, so that nothing else has to be stored. */
export function newTaskId(sessionId: string, after: number): string {
  return [sessionId, after, newId("task", 8)].join(".");
}

export function locateTask(taskId: string): { sessionId: string; after: number } | undefined {
  const [, sessionId, after] = /^(\w+)\.(\d{1,15})\.task_\w+$/.exec(taskId) ?? [];
  return sessionId ? { sessionId, after: Number(after) } : undefined;
}

/** For reading the log without what a task does not show, such as tools' results. */
export function tellsOfTask(event: StoredEvent): StoredEvent | undefined {
  return event.type === "tool.call.completed" || event.type.startsWith("context.") ? undefined : event;
}

export class TaskView {
  question?: Question;
  /** False until one of its events has been seen. */
  exists = false;
  isOver = false;
  #status: TaskStatus = { state: TaskState.TASK_STATE_SUBMITTED, message: undefined, timestamp: undefined };
  readonly #history: Message[] = [];
  readonly #files: Artifact[] = [];
  /** How many of them the client has been told of. */
  #filesTold = 0;
  /** The model's latest reply. */
  #text = "";
  #isReplyOver = false;
  /** What the client has not been told. Text that does not continue what it has replaces it. */
  #news = { status: false, text: "", continues: false };

  constructor(
    readonly id: string,
    readonly contextId: string,
    readonly base: URL,
  ) {}

  /** Nothing more will happen unless the client acts. */
  get isAtRest(): boolean {
    return this.isOver || this.question !== undefined;
  }

  apply(event: SessionEvent): void {
    if (event.requestId !== this.id) return;
    this.exists = true;
    this.isOver ||= isTurnEnd(event);
    switch (event.type) {
      case "turn.started":
        this.#history.push(this.#message(event, Role.ROLE_USER, partsOf(this, event.content)));
        this.#become(TaskState.TASK_STATE_WORKING, event);
        break;
      case "assistant.delta":
        this.write(event.token);
        break;
      case "assistant.message":
      case "model.retrying":
        this.#isReplyOver = true;
        break;
      case "tool.call.started":
        if (!this.question) {
          this.#become(TaskState.TASK_STATE_WORKING, event, [textPart(`Calling ${event.tool}`)]);
        }
        break;
      case "file.sent":
        this.#files.push(artifact(event.file.id, nameOf(event.file), filePart(this, event.file)));
        break;
      case "question":
        this.#become(TaskState.TASK_STATE_INPUT_REQUIRED, event, questionParts(event));
        this.question = event;
        break;
      case "question.closed":
        this.#become(TaskState.TASK_STATE_WORKING, event);
        break;
      case "assistant.final":
        this.#finish(event);
        break;
      case "session.interrupted":
        this.#become(TaskState.TASK_STATE_CANCELED, event);
        break;
      case "error": {
        const isRejected = ["PROMPT_DENIED", "FILE_REFUSED"].includes(event.code);
        const state = isRejected ? TaskState.TASK_STATE_REJECTED : TaskState.TASK_STATE_FAILED;
        this.#become(state, event, [textPart(event.message)]);
      }
    }
  }

  write(text: string, replaces = this.#isReplyOver): void {
    this.#text = replaces ? text : this.#text + text;
    this.#news.text = replaces ? text : this.#news.text + text;
    this.#news.continues &&= !replaces;
    this.#isReplyOver = false;
  }

  /** The whole task. `updates` goes on from here. */
  snapshot(historyLength = Number.POSITIVE_INFINITY): Task {
    const { id, contextId } = this;
    const answer = this.#hasAnswer ? [answerOf(this.#text)] : [];
    const history = historyLength > 0 ? this.#history.slice(-historyLength) : [];
    this.#news = { status: false, text: "", continues: answer.length > 0 };
    this.#filesTold = this.#files.length;
    const artifacts = [...answer, ...this.#files];
    return { id, contextId, status: this.#status, artifacts, history, metadata: undefined };
  }

  /** What has changed since it was last asked. */
  updates(): StreamResponse[] {
    const { status, text, continues } = this.#news;
    const about = { taskId: this.id, contextId: this.contextId, metadata: undefined };
    const lastChunk = this.#status.state === TaskState.TASK_STATE_COMPLETED;
    const updates = this.#files.slice(this.#filesTold).map((file): StreamResponse => {
      const value = { ...about, artifact: file, append: false, lastChunk: true };
      return { payload: { $case: "artifactUpdate", value } };
    });
    this.#filesTold = this.#files.length;
    if (text || lastChunk) {
      const value = { ...about, artifact: answerOf(text), append: continues, lastChunk };
      updates.push({ payload: { $case: "artifactUpdate", value } });
    }
    if (status) {
      updates.push({ payload: { $case: "statusUpdate", value: { ...about, status: this.#status } } });
    }
    this.#news = { status: false, text: "", continues: continues || text !== "" };
    return updates;
  }

  /** Deltas are not stored, so a task that has stopped short has none, whoever is asked. */
  get #hasAnswer(): boolean {
    return this.isAtRest ? this.#status.state === TaskState.TASK_STATE_COMPLETED : this.#text !== "";
  }

  #finish(final: Final & Stamp): void {
    if (final.stop) {
      const state = final.stop === "refusal" ? TaskState.TASK_STATE_REJECTED : TaskState.TASK_STATE_FAILED;
      this.#become(state, final, [describeStop(final), final.content].filter(Boolean).map(textPart));
      return;
    }
    if (final.content !== this.#text) this.write(final.content, true);
    this.#become(TaskState.TASK_STATE_COMPLETED, final);
  }

  #become(state: TaskState, stamp: Stamp, parts?: Part[]): void {
    const message = parts && this.#message(stamp, Role.ROLE_AGENT, parts);
    this.#status = { state, message, timestamp: new Date(stamp.timestamp).toISOString() };
    this.#news.status = true;
    this.question = undefined;
  }

  #message({ sequence }: Stamp, role: Role, parts: Part[]): Message {
    const ids = { messageId: `${this.contextId}.${sequence}`, taskId: this.id, contextId: this.contextId };
    return { ...ids, role, parts, metadata: undefined, extensions: [], referenceTaskIds: [] };
  }
}

function artifact(artifactId: string, name: string, part: Part): Artifact {
  return { artifactId, name, description: "", parts: [part], metadata: undefined, extensions: [] };
}

const answerOf = (text: string): Artifact => artifact("answer", "answer", textPart(text));
