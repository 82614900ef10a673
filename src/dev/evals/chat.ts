// A chat as an eval would have to play it: the turns that no rewind has set aside, joined into one.
import { basename } from "node:path";
import type { ResolvedBundle } from "../../bundle/types.ts";
import type { ModelInput } from "../../evals/recording.ts";
import type { ScriptTurn } from "../../models/script-file.ts";
import { isEnvFile } from "../../sandbox/layout.ts";
import { currentEvents } from "../../sessions/rewinds.ts";
import type { SessionStore } from "../../store/types.ts";
import { textOf } from "../../wire/content.ts";
import { isTurnEnd, type StoredEvent } from "../../wire/events.ts";
import { mapTexts } from "../../wire/json.ts";
import { DevError } from "../error.ts";
import type { ChatRecorder, RecordedTurn } from "./chat-recorder.ts";

export interface Chat extends ModelInput, Pick<RecordedTurn, "asked" | "answers"> {
  /** As the first turn found it. */
  bundle: ResolvedBundle;
  model: string;
  prompts: string[];
  answer: string;
  turns: ScriptTurn[];
  files: Record<string, string>;
}

const refuse = (reason: string): DevError =>
  new DevError("evalUnsavable", `This chat cannot be saved as a case: ${reason}.`);

/** Why a case could not play this event. */
function obstacleIn(event: StoredEvent): string | undefined {
  if (event.type === "turn.steered") return "a message was sent during a turn";
  if (event.type === "question" && event.secret) return "it asked for a secret";
  if (event.type === "turn.started") {
    if (event.content.some(({ type }) => type !== "text")) return "a message has an attachment";
    if (event.options?.subagent || event.options?.tools) return "it is a run of a subagent or a trigger";
  }
  const isAnswered = event.type === "assistant.final" && !event.stop;
  return isTurnEnd(event) && !isAnswered ? "a turn failed or was stopped. Retry that turn first" : undefined;
}

/** `root` is where the bundle is now, which takes the place of each turn's epoch in what was said. */
export async function readChat(
  log: SessionStore,
  recorder: ChatRecorder,
  sessionId: string,
  root: string,
): Promise<Chat> {
  const recorded: RecordedTurn[] = [];
  const said = { prompts: [] as string[], context: [] as string[], answer: "" };
  let isInTurn = false;
  for await (const event of currentEvents(log, sessionId)) {
    isInTurn ||= event.type === "turn.started";
    // Such as a refused prompt or a compaction, which a case has no need of.
    if (!isInTurn) continue;
    const obstacle = obstacleIn(event);
    if (obstacle) throw refuse(obstacle);
    if (event.type === "turn.started") said.prompts.push(textOf(event.content));
    if (event.type === "context.added" && !event.isCorrection) said.context.push(event.text);
    if (event.type !== "assistant.final") continue;
    const turn = recorder.find(sessionId, event.requestId);
    if (!turn) throw refuse("its first turns are from before `ab dev` started, or are no longer kept");
    recorded.push(turn);
    said.answer = event.content;
    isInTurn = false;
  }
  const [first] = recorded;
  if (isInTurn) throw refuse("a turn is still running");
  if (!first) throw refuse("nothing has been said in it");

  const epochs = new Set(recorded.map(({ bundle }) => bundle.root));
  const move = (text: string): string =>
    [...epochs].reduce((done, epoch) => done.replaceAll(epoch, () => root), text);
  const transcripts = recorded.map(({ transcript }) => transcript);
  const calls = transcripts.flatMap((transcript) => transcript.calls);
  const secret = calls.find(
    ({ args, outcome }) => outcome === "ok" && isEnvFile(basename(`${Object(args).path}`)),
  );
  if (secret) throw refuse(`it opened ${Object(secret.args).path}, whose secrets would be saved with it`);
  const turns = transcripts.flatMap((transcript) => transcript.turns);
  // A file's starting text comes from the first turn that used it.
  const files = new Map(recorded.toReversed().flatMap((turn) => [...turn.files]));
  const kept = [...files].filter((entry): entry is [string, string] => entry[1] !== undefined);
  return {
    ...mapTexts({ ...said, calls, turns, files: Object.fromEntries(kept) }, move),
    bundle: { ...first.bundle, root },
    model: transcripts.at(-1)?.model ?? "",
    tools: new Map(transcripts.flatMap(({ tools }) => [...tools])),
    asked: recorded.flatMap(({ asked }) => asked),
    answers: recorded.flatMap(({ answers }) => answers),
  };
}
