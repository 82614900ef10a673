import type { ServerContext } from "@modelcontextprotocol/server";
import type { SessionEvent } from "../../wire/events.ts";
import { clip } from "../../wire/text.ts";

const INTERVAL_MS = 2000;

const ACTIVITIES: Partial<Record<SessionEvent["type"], string>> = {
  "model.started": "Thinking",
  "assistant.delta": "Writing",
  question: "Waiting for an answer",
  "question.closed": "Working",
};

export interface Reporter extends Disposable {
  note(event: SessionEvent): void;
}

/**
 * For a client that has asked for progress. Tool calls go out at once, and the rest on a timer, which keeps the
 * client from timing out during a silence, and bounds what the SDK queues for one that does not read.
 */
export function reportProgress({ mcpReq }: ServerContext): Reporter | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  let activity = "Working";
  const send = (): void => {
    const params = { progressToken, progress: ++progress, message: clip(activity, 200) };
    // A 2025 call outlives its connection.
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  const beat = setInterval(send, INTERVAL_MS);
  return {
    note(event) {
      activity = (event.type === "tool.call.progress" ? event.message : ACTIVITIES[event.type]) || activity;
      if (event.type !== "tool.call.started") return;
      activity = `Calling ${event.tool}`;
      send();
    },
    [Symbol.dispose]: () => clearInterval(beat),
  };
}
