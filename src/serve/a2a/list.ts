// ListTasks. Tasks are not stored as such, so they are read from the events of the user's sessions.
import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import type { Owner } from "../../sandbox/types.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Store, StoredSession } from "../../store/types.ts";
import type { StoredEvent } from "../../wire/events.ts";
import { shownTo } from "../../wire/serving/summaries.ts";
import type { FrontEndServices } from "../front-ends.ts";
import { locateTask, TaskView, tellsOfTask } from "./task.ts";

const MAX_PAGE_SIZE = 100;

/** Sorts by the time of the status, and serves as the token of the page that follows the task. */
const placeOf = ({ status, id }: Task): string => `${status?.timestamp}/${id}`;

const newestFirst = (a: Task, b: Task): number => (placeOf(a) < placeOf(b) ? 1 : -1);

/** `reopen` gives the true state of a task whose server has died. */
export async function listTasks(
  { sessions, store, base }: FrontEndServices & { base: URL },
  user: string,
  request: ListTasksRequest,
  reopen: (id: string) => Promise<TaskView>,
): Promise<ListTasksResponse> {
  const { contextId, status, pageSize = 50, pageToken, historyLength, statusTimestampAfter } = request;
  const since = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
  const problem = problemOf(request, since);
  if (problem) throw new RequestMalformedError(problem);
  const isWanted = (task: Task): boolean =>
    (!status || task.status?.state === status) && Date.parse(task.status?.timestamp ?? "") >= since;

  let totalSize = 0;
  let kept: Task[] = [];
  for (const session of await sessionsOf(sessions, user, contextId)) {
    for await (const stored of tasksIn(store, { user, sessionId: session.id }, base)) {
      const view = session.state === "abandoned" && !stored.isAtRest ? await reopen(stored.id) : stored;
      const task = view.snapshot(historyLength);
      if (!isWanted(task)) continue;
      totalSize++;
      if (!pageToken || placeOf(task) < pageToken) kept.push(task);
    }
    // One more than a page tells whether there is another.
    kept = kept.sort(newestFirst).slice(0, pageSize + 1);
  }
  const tasks = kept
    .slice(0, pageSize)
    .map((task) => (request.includeArtifacts ? task : { ...task, artifacts: [] }));
  const nextPageToken = kept.length > pageSize ? placeOf(tasks.at(-1) as Task) : "";
  return { tasks, nextPageToken, pageSize, totalSize };
}

/** A context that is named is found however old it is. */
async function sessionsOf(sessions: Sessions, user: string, sessionId: string): Promise<StoredSession[]> {
  if (!sessionId) return sessions.list(user);
  const session = await sessions.find({ user, sessionId });
  return session ? [session] : [];
}

function problemOf({ pageSize = 1, pageToken, status }: ListTasksRequest, since: number): string | undefined {
  if (!(pageSize >= 1 && pageSize <= MAX_PAGE_SIZE)) return `pageSize must be from 1 to ${MAX_PAGE_SIZE}.`;
  if (pageToken && !locateTask(pageToken.split("/")[1] ?? "")) return "pageToken must be a nextPageToken.";
  if (status === TaskState.UNRECOGNIZED) return "status must be a state, such as TASK_STATE_COMPLETED.";
  if (Number.isNaN(since)) return "statusTimestampAfter must be an ISO 8601 time.";
  return undefined;
}

/** Turns that came through another protocol are no tasks. */
async function* tasksIn(
  { sessions }: Store,
  { user, sessionId }: Owner,
  base: URL,
): AsyncGenerator<TaskView> {
  const ofTasks = (event: StoredEvent): StoredEvent | undefined =>
    locateTask(`${event.requestId}`)?.sessionId === sessionId ? tellsOfTask(event) : undefined;
  let task: TaskView | undefined;
  for await (const event of sessions.read(sessionId, {}, ofTasks)) {
    if (task?.id !== event.requestId) {
      if (task) yield task;
      task = new TaskView(`${event.requestId}`, sessionId, base);
    }
    task.apply(shownTo(user, event));
  }
  if (task) yield task;
}
