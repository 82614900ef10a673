// Keeps what a recording needs of each turn, as `ab eval --record` would have recorded it, in case its chat is saved.
import { readFileSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import type { Observer, Span } from "../../agent/observer.ts";
import { MIB } from "../../bundle/limits.ts";
import type { ResolvedBundle } from "../../bundle/types.ts";
import { Transcript } from "../../evals/transcript.ts";
import { digestOf } from "../../tools/builtin/files/seen.ts";
import type { FileView } from "../../wire/content.ts";
import type { Answer, Approval, RequestId } from "../../wire/events.ts";
import { jsonBytes } from "../history.ts";

const MAX_TURNS = 1000;
const MAX_BYTES = 32 * MIB;
const MAX_FILE_BYTES = 256 * 1024;

export interface RecordedTurn {
  bundle: ResolvedBundle;
  transcript: Transcript;
  /** What each file held when it was read. Undefined if the agent wrote it first, or it could not be kept. */
  files: Map<string, string | undefined>;
  /** The calls that needed approval. */
  asked: Pick<Approval, "tool" | "risk">[];
  /** To the agent's own questions. */
  answers: Answer[];
  size: number;
}

export class ChatRecorder {
  readonly #turns = new Map<string, RecordedTurn>();
  readonly #running = new WeakMap<Span, RecordedTurn>();
  #size = 0;

  constructor(private readonly workspace: string) {}

  /** Undefined unless it has ended, and is still kept. */
  find(sessionId: string, requestId: RequestId): RecordedTurn | undefined {
    return this.#turns.get(`${sessionId} ${requestId}`);
  }

  readonly observer: Observer = {
    turn: ({ requestId, bundle }, span) => {
      const transcript = new Transcript();
      const turn: RecordedTurn = {
        bundle,
        transcript,
        files: new Map(),
        asked: [],
        answers: [],
        size: 0,
      };
      this.#running.set(span, turn);
      return () => this.#keep(`${span.owner.sessionId} ${requestId}`, turn);
    },
    model: (facts, span) => this.#turnOf(span)?.transcript.observer.model?.(facts, span),
    tool: (facts, span) => {
      const turn = this.#turnOf(span);
      const onEnd = turn?.transcript.observer.tool?.(facts, span);
      return (end) => {
        onEnd?.(end);
        const view = end?.result.view;
        if (view && turn && !turn.files.has(view.path)) turn.files.set(view.path, this.#textOf(view));
      };
    },
    question: ({ approval }, span) => {
      const turn = this.#turnOf(span);
      if (!approval) return (end) => end?.answer !== undefined && turn?.answers.push(end.answer);
      return void turn?.asked.push({ tool: approval.tool, risk: approval.risk });
    },
  };

  #turnOf(span?: Span): RecordedTurn | undefined {
    return span && (this.#running.get(span) ?? this.#turnOf(span.parent));
  }

  /** Only if it is the very text that the agent has just read, from inside the workspace. */
  #textOf({ path, digest, lines }: FileView): string | undefined {
    if (!lines || isAbsolute(path) || /^(\.\.|\.agent-bundle)\//.test(path)) return undefined;
    try {
      const file = resolve(this.workspace, path);
      const text = statSync(file).size <= MAX_FILE_BYTES ? readFileSync(file, "utf8") : undefined;
      return text !== undefined && digestOf(text) === digest ? text : undefined;
    } catch {
      // Another call has just removed it.
      return undefined;
    }
  }

  #keep(key: string, turn: RecordedTurn): void {
    turn.size = jsonBytes([turn.transcript.turns, turn.transcript.calls, [...turn.files]]);
    this.#size += turn.size - (this.#turns.get(key)?.size ?? 0);
    this.#turns.set(key, turn);
    for (const [oldest, { size }] of this.#turns) {
      if (this.#turns.size <= MAX_TURNS && this.#size <= MAX_BYTES) return;
      this.#turns.delete(oldest);
      this.#size -= size;
    }
  }
}
