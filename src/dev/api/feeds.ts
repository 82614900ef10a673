// The trace and the raw logs: a history to replay from a cursor, or to follow.
import type { DevErrorName } from "../../wire/dev/errors.ts";
import type { DevLogRecord, DevLogReplay } from "../../wire/dev/logs.ts";
import type { TraceEntry, TraceReplay, TraceReplayGap } from "../../wire/dev/trace.ts";
import type { Gap, ReplayBuffer } from "../../wire/replay.ts";
import { DevError } from "../error.ts";
import { replayGap } from "../history.ts";
import { numberParameter } from "./decode.ts";
import type { ApiCall, Area } from "./router.ts";
import { stream } from "./streams.ts";

export function readCursor(call: ApiCall, history: ReplayBuffer<unknown>, ahead: DevErrorName): number {
  const after = numberParameter(call, "after", 0);
  if (after <= history.latest) return after;
  throw new DevError(ahead, `The cursor ${after} is ahead of the history, which ends at ${history.latest}.`);
}

export function followAsNdjson<T>(
  call: ApiCall,
  history: ReplayBuffer<T>,
  after: number,
  describeGap: (gap: Gap) => object = replayGap,
): Response | undefined {
  async function* lines(signal: AbortSignal): AsyncGenerator<string> {
    for await (const { items, gap } of history.follow(after, signal)) {
      const messages = gap ? [describeGap(gap), ...items] : items;
      yield messages.map((message) => `${JSON.stringify(message)}\n`).join("");
    }
  }
  return stream(call, "ndjson", lines);
}

const traceGap = ({ dropped, firstAvailable, requestedAfter }: Gap): TraceReplayGap => ({
  droppedCount: dropped,
  firstAvailableSequence: firstAvailable,
  requestedAfterSequence: requestedAfter,
  type: "trace.gap",
});

export function traceApi(entries: ReplayBuffer<TraceEntry>): Area {
  function cursor(call: ApiCall): number {
    if (entries.closed) throw new DevError("traceClosed", "The trace is closed: the server is stopping.");
    return readCursor(call, entries, "traceCursorAhead");
  }
  return {
    malformed: "traceCursor",
    routes: {
      "/api/trace": {
        query: ["after"],
        GET(call): TraceReplay {
          const { items, gap } = entries.read(cursor(call));
          return { entries: items, gap: gap && traceGap(gap), latestSequence: entries.latest };
        },
      },
      "/api/trace/stream": {
        query: ["after"],
        GET: (call) => followAsNdjson(call, entries, cursor(call), traceGap),
      },
    },
  };
}

export function logsApi(records: ReplayBuffer<DevLogRecord>): Area {
  function cursor(call: ApiCall): number {
    if (records.closed) throw new DevError("logClosed", "The log is closed: the server is stopping.");
    return readCursor(call, records, "logCursorAhead");
  }
  return {
    malformed: "logCursor",
    routes: {
      "/api/logs/replay": {
        query: ["after", "invocationId"],
        GET(call): { replay: DevLogReplay } {
          const { items, gap, cursor: afterSequence } = records.read(cursor(call));
          const id = call.url.searchParams.get("invocationId");
          const wanted = items.filter(({ context }) => id === null || context.invocationId === id);
          return { replay: { cursor: { afterSequence }, records: wanted, gap: gap && replayGap(gap) } };
        },
      },
      "/api/logs/stream": { query: ["after"], GET: (call) => followAsNdjson(call, records, cursor(call)) },
    },
  };
}
