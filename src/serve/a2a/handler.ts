// A2A's operations for one request. Any replica can serve any of them.

import type {
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  ListTasksRequest,
  ListTasksResponse,
  Message,
  SendMessageRequest,
  StreamResponse,
  SubscribeToTaskRequest,
  Task,
} from "@a2a-js/sdk";
import {
  ContentTypeNotSupportedError,
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import type { Owner } from "../../sandbox/types.ts";
import type { Subscription } from "../../sessions/subscription.ts";
import type { StoredEvent } from "../../wire/events.ts";
import { Failure } from "../../wire/failure.ts";
import { shownTo } from "../../wire/serving/summaries.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import { clip } from "../../wire/text.ts";
import type { Caller } from "../auth/callers.ts";
import type { FrontEndServices } from "../front-ends.ts";
import { readAs } from "../reading.ts";
import { shownError } from "../refusals.ts";
import { listTasks } from "./list.ts";
import { answerIn, contentOf } from "./parts.ts";
import { locateTask, newTaskId, TaskView, tellsOfTask } from "./task.ts";

/** For a `Failure` of ours. Any other is an internal error. */
const ERRORS: Record<string, new (message: string) => Error> = {
  EMPTY_MESSAGE: RequestMalformedError,
  INVALID_IMAGE: ContentTypeNotSupportedError,
  BUSY: UnsupportedOperationError,
};

function inProtocolTerms(error: unknown): never {
  if (error instanceof Failure && error.code === "SESSION_NOT_FOUND") {
    throw new RequestMalformedError(
      `${error.message} To start one, leave out \`contextId\`: the server chooses it.`,
    );
  }
  const Class = error instanceof Failure && ERRORS[error.code];
  throw Class ? new Class(error.message) : error;
}

async function noPush(): Promise<never> {
  throw new PushNotificationNotSupportedError();
}

export class TaskHandler implements A2ARequestHandler {
  #events?: Subscription;

  createTaskPushNotificationConfig = noPush;
  getTaskPushNotificationConfig = noPush;
  listTaskPushNotificationConfigs = noPush;
  deleteTaskPushNotificationConfig = noPush;

  constructor(
    private readonly services: FrontEndServices & { base: URL },
    private readonly caller: Caller,
    private readonly request: Request,
    readonly getAgentCard: () => Promise<AgentCard>,
  ) {}

  /** Call it when the request is over. The turn goes on. */
  close(): void {
    this.#events?.[Symbol.dispose]();
  }

  async sendMessage(request: SendMessageRequest): Promise<Task> {
    const task = await this.#send(request).catch(this.#refuse);
    for await (const _ of this.#changes(task)) if (request.configuration?.returnImmediately) break;
    return task.snapshot(request.configuration?.historyLength);
  }

  async *sendMessageStream(request: SendMessageRequest): AsyncGenerator<StreamResponse, void, undefined> {
    const task = await this.#send(request).catch(this.#refuse);
    yield* this.#stream(task, request.configuration?.historyLength);
  }

  async *resubscribe({ id }: SubscribeToTaskRequest): AsyncGenerator<StreamResponse, void, undefined> {
    const task = await this.#open(id).catch(this.#refuse);
    if (task.isOver) throw new UnsupportedOperationError("The task has ended. GetTask gives its outcome.");
    yield* this.#stream(task);
  }

  async getTask({ id, historyLength }: GetTaskRequest): Promise<Task> {
    return (await this.#open(id).catch(this.#refuse)).snapshot(historyLength);
  }

  async cancelTask({ id }: CancelTaskRequest): Promise<Task> {
    const task = await this.#open(id).catch(this.#refuse);
    if (task.isOver || !(await this.services.sessions.interrupt(this.#owner(task)).catch(this.#refuse))) {
      throw new TaskNotCancelableError("The task has already ended.");
    }
    return (await this.#open(id).catch(this.#refuse)).snapshot();
  }

  listTasks(request: ListTasksRequest): Promise<ListTasksResponse> {
    return listTasks(this.services, this.caller.user, request, (id) => this.#open(id)).catch(this.#refuse);
  }

  async getAuthenticatedExtendedAgentCard(): Promise<never> {
    throw new UnsupportedOperationError("There is no extended card.");
  }

  readonly #refuse = (error: unknown): never =>
    inProtocolTerms(shownError(this.caller.user, error, this.services.log));

  #owner({ contextId }: TaskView): Owner {
    return { user: this.caller.user, sessionId: contextId };
  }

  async #send({ message, configuration }: SendMessageRequest): Promise<TaskView> {
    if (!message?.messageId) throw new RequestMalformedError("`message` with a `messageId` is required.");
    if (configuration?.taskPushNotificationConfig) await noPush();
    const modes = configuration?.acceptedOutputModes ?? [];
    if (modes.length > 0 && !modes.some((mode) => /^(text|\*)(\/|$)/.test(mode))) {
      throw new ContentTypeNotSupportedError("acceptedOutputModes must include text/plain.");
    }
    if (message.taskId) return this.#answer(message);

    const { sessions } = this.services;
    const { user, credential } = this.caller;
    const content = contentOf(message);
    if (content.length === 0) throw new RequestMalformedError("The message has no parts.");
    const session = message.contextId
      ? await sessions.get({ user, sessionId: message.contextId })
      : { ...(await sessions.create(user)), sequence: 0 };
    const task = new TaskView(newTaskId(session.id, session.sequence), session.id, this.services.base);
    const turn = await sessions.send(this.#owner(task), content, {
      requestId: task.id,
      attended: true,
      protocol: "a2a",
      trace: traceContextOf(this.request.headers),
      credential,
    });
    this.#events = turn.subscribe();
    return task;
  }

  async #answer(message: Message): Promise<TaskView> {
    const task = await this.#open(message.taskId);
    const { question } = task;
    if (message.contextId && message.contextId !== task.contextId) {
      throw new RequestMalformedError("The task belongs to another context.");
    }
    const isAnswered =
      question &&
      (await this.services.sessions.answer(this.#owner(task), {
        questionId: question.questionId,
        binding: question.binding,
        answer: answerIn(message, question),
      }));
    if (!isAnswered) {
      throw new UnsupportedOperationError(
        "The task is not waiting for input. For a new one, leave out `taskId`.",
      );
    }
    const { questionId } = question;
    // The event that says so may still be on its way from another replica.
    task.apply({
      type: "question.closed",
      questionId,
      requestId: task.id,
      sequence: 0,
      timestamp: Date.now(),
    });
    return task;
  }

  /** The task as it stands. If it has not ended, `#events` has what follows. */
  async #open(id: string): Promise<TaskView> {
    const { sessions, store, base } = this.services;
    const missing = (): Error => new TaskNotFoundError(`There is no task ${clip(id, 100)}.`);
    const place = locateTask(id);
    if (!place) throw missing();
    const owner = { user: this.caller.user, sessionId: place.sessionId };
    if (!(await sessions.find(owner))) throw missing();
    const stored = new TaskView(id, place.sessionId, base);
    const own = (event: StoredEvent): StoredEvent | undefined =>
      event.requestId === id ? tellsOfTask(event) : undefined;
    for await (const event of store.sessions.read(place.sessionId, place, own)) {
      stored.apply(shownTo(owner.user, event));
      if (stored.isOver) return stored;
    }
    if (!stored.exists) throw missing();

    const live = new TaskView(id, place.sessionId, base);
    this.close();
    const { events, partial } = await sessions.subscribe(owner, place.after);
    this.#events = events;
    for await (const event of events.catchUp()) live.apply(shownTo(owner.user, event));
    // Later deltas continue it.
    if (partial) live.write(partial, true);
    return live;
  }

  /** Yields whenever there is something to tell, until the task is at rest. */
  async *#changes(task: TaskView): AsyncGenerator<void> {
    if (task.exists) yield;
    if (task.isAtRest || !this.#events) return;
    for await (const event of readAs(this.caller, this.#events, this.request.signal)) {
      task.apply(event);
      // Events that arrived together are sent as one update.
      if (this.#events.hasUnread && !task.isOver) continue;
      if (task.exists) yield;
      if (task.isAtRest) return;
    }
  }

  async *#stream(task: TaskView, historyLength?: number): AsyncGenerator<StreamResponse, void, undefined> {
    let isFirst = true;
    for await (const _ of this.#changes(task)) {
      if (isFirst) yield { payload: { $case: "task", value: task.snapshot(historyLength) } };
      else yield* task.updates();
      isFirst = false;
    }
  }
}
