import { join } from "node:path";
import { isProtected } from "../../../sandbox/layout.ts";
import type { Workspace } from "../../../sandbox/types.ts";
import { look } from "../../../sessions/checkpoints/disk.ts";
import { planRestore } from "../../../sessions/checkpoints/plan.ts";
import { restore } from "../../../sessions/checkpoints/restore.ts";
import { type RewindPoint, rewindPoints } from "../../../sessions/rewinds.ts";
import { newId } from "../../../system/ids.ts";
import { unlessAborted } from "../../../system/waiting.ts";
import type { Checkpoint } from "../../../wire/checkpoints.ts";
import type { Answer, Question } from "../../../wire/events.ts";
import { Failure } from "../../../wire/failure.ts";
import { clip, counted } from "../../../wire/text.ts";
import type { ChatControls } from "../commands/command.ts";
import { oneLine, paragraph, table } from "../lines.ts";
import { findUnrecorded } from "./unrecorded.ts";
import { describeLeft, describeStep, describeSteps, shownPath } from "./wording.ts";

const POINTS_SHOWN = 20;
const FILES_COMPARED = 200;

const workspaceOf = ({ agent, owner }: ChatControls): Workspace => agent.workspaces.open(owner);

const pointsOf = ({ runtime, owner }: ChatControls): Promise<RewindPoint[]> =>
  rewindPoints(runtime.store.sessions, owner.sessionId);

const labelOf = ({ prompt }: RewindPoint): string =>
  prompt === undefined ? "the /undo or /rewind" : `"${clip(oneLine(prompt), 60)}"`;

const say = ({ screen }: ChatControls, message: string): void => screen.view.note("info", message);

function ask(chat: ChatControls, questionType: Question["questionType"], question: string): Promise<Answer> {
  const { promise, resolve } = Promise.withResolvers<Answer>();
  chat.signal?.throwIfAborted();
  chat.screen.ask({ questionId: "", binding: "", questionType, question }, resolve);
  chat.screen.redraw();
  return unlessAborted(promise, chat.signal);
}

function choose(points: RewindPoint[], number: string): RewindPoint {
  const point = /^\d+$/.test(number) ? points[Number(number) - 1] : undefined;
  if (point) return point;
  throw new Failure("USAGE", `"${clip(number, 40)}" is not a number from 1 to ${points.length}`);
}

async function checkpointsSince(chat: ChatControls, sequence: number): Promise<Checkpoint[]> {
  await chat.sessions.checkpoints?.settle();
  return chat.runtime.store.checkpoints.since(chat.owner.sessionId, sequence);
}

async function goBack(chat: ChatControls, point: RewindPoint): Promise<void> {
  const { owner, runtime, screen, sessions, signal } = chat;
  const { view } = screen;
  const workspace = workspaceOf(chat);
  const checkpoints = await checkpointsSince(chat, point.sequence);
  const layout = workspace.layout();
  const since = point.timestamp;
  const unrecorded = await findUnrecorded({ layout, env: runtime.env, since, checkpoints, signal });
  const plan = planRestore(workspace.root, checkpoints);
  const guarded = new Set(plan.steps.filter(({ path }) => isProtected(layout, join(plan.root, path))));
  view.transcript.section(
    ...describeSteps(plan, guarded),
    ...describeLeft([...plan.left, ...unrecorded], "Left as they are"),
  );
  if (!(await ask(chat, "confirm", `Go back to before ${labelOf(point)}?`))) {
    return say(chat, "Nothing was changed.");
  }

  // A running sandbox covers the file that is there now, and would not cover the one that replaces it.
  if (guarded.size > 0) await workspace.stopCommands("Running processes were stopped before an undo.");
  const failures = await restore(runtime.store.checkpoints, owner.sessionId, plan, () =>
    sessions.rewind(owner, point.sequence, newId("req")),
  );
  view.contextTokens = 0;
  for (const [path, reason] of failures) view.note("warn", `${shownPath(path)} was not restored: ${reason}`);
  const restored = counted(plan.steps.length - failures.size, "path");
  const next = point.prompt === undefined ? "" : " /redo takes this back.";
  say(chat, `Went back, and restored ${restored}.${next}`);
}

export async function undo(chat: ChatControls, args: string): Promise<void> {
  if (args) throw new Failure("USAGE", "/undo takes no argument", { hint: "/rewind goes further back." });
  const point = (await pointsOf(chat)).find(({ prompt }) => prompt !== undefined);
  return point ? goBack(chat, point) : say(chat, "There is nothing to undo.");
}

export async function redo(chat: ChatControls): Promise<void> {
  const [point] = await pointsOf(chat);
  if (point && point.prompt === undefined) return goBack(chat, point);
  say(chat, "There is nothing to redo since the last message. /rewind lists where you can go back to.");
}

export async function rewind(chat: ChatControls, number: string): Promise<void> {
  const points = await pointsOf(chat);
  if (points.length === 0) return say(chat, "There is nothing to go back to.");
  if (number) return goBack(chat, choose(points, number));
  const rows = points
    .slice(0, POINTS_SHOWN)
    .map((point, at): [string, string] => [`${at + 1}`, labelOf(point)]);
  const rest = points.length > POINTS_SHOWN ? `, of ${points.length}` : "";
  chat.screen.view.transcript.section(paragraph(`The latest is 1${rest}`, "bold"), table(rows.reverse()));
  const answer = String(await ask(chat, "input", "Go back to before which? Enter alone stays here.")).trim();
  if (answer) await goBack(chat, choose(points, answer));
}

export async function diff(chat: ChatControls, number: string): Promise<void> {
  const { owner, runtime, screen } = chat;
  const prompts = number ? (await pointsOf(chat)).filter(({ prompt }) => prompt !== undefined) : [];
  const sequence = prompts.length > 0 ? choose(prompts, number).sequence : 0;
  const plan = planRestore(workspaceOf(chat).root, await checkpointsSince(chat, sequence));
  if (plan.steps.length + plan.left.length === 0) return say(chat, "The agent has changed no file.");
  for (const [at, step] of plan.steps.entries()) {
    const { path, after: earlier } = step;
    const isCompared = at < FILES_COMPARED;
    const hasOld = isCompared && earlier?.kind === "file";
    const old = hasOld ? await runtime.store.checkpoints.content(owner.sessionId, earlier.digest) : undefined;
    const now = isCompared ? look(join(plan.root, path)).content : undefined;
    screen.view.transcript.section(...describeStep(step, old, now));
  }
  if (plan.steps.length > FILES_COMPARED) say(chat, `Only the first ${FILES_COMPARED} paths were compared.`);
  if (plan.left.length > 0) screen.view.transcript.section(...describeLeft(plan.left, "Also changed"));
}
