// The agent for an application's own interface: AG-UI, as server-sent events.
import type { Event } from "@ag-ui/core";
import { readJson } from "../../http/body.ts";
import { asHttpError } from "../../http/error.ts";
import { BRISK_KEEP_ALIVE_MS, sseFrame, sseResponse } from "../../http/stream.ts";
import { whenAborted } from "../../system/waiting.ts";
import { describeError, Failure } from "../../wire/failure.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import type { FrontEndServices, Handler } from "../front-ends.ts";
import { readAs } from "../reading.ts";
import { shownError } from "../refusals.ts";
import { readInput } from "./input.ts";
import { notice, Run } from "./run.ts";
import { Thread } from "./thread.ts";

const framesOf = (events: Event[]): string => events.map((event) => sseFrame(event)).join("");

export function agUiFrontEnd({ log }: FrontEndServices): { run: Handler } {
  const report = (error: unknown): void => log("warn", describeError(error), { source: "/ag-ui" });

  const run: Handler = async ({ request, caller, server, sessions, base }) => {
    const input = readInput(await readJson(request, MAX_MESSAGE_BYTES));
    const thread = new Thread(sessions.only(), caller.user, input);
    const origin = { trace: traceContextOf(request.headers), credential: caller.credential };
    const { events, skips, stop } = await thread.begin(origin);
    const run = new Run(input, thread.owner.sessionId, base);

    // Closing the connection is the protocol's only way to stop a run.
    whenAborted(request.signal, () => {
      events[Symbol.dispose]();
      if (!run.isOver && stop) Promise.try(stop).catch(report);
    });

    async function* frames(): AsyncGenerator<string> {
      yield framesOf([run.start(), ...thread.warnings.map((message) => notice(message))]);
      try {
        for await (const event of readAs(caller, events, request.signal)) {
          if (!skips?.(event)) yield framesOf(run.translate(event));
          if (run.isOver) return;
        }
        if (!request.signal.aborted)
          throw new Failure("INTERRUPTED", "The session is gone, or its server has stopped.");
      } catch (error) {
        const { code, message } = asHttpError(shownError(caller.user, error, log));
        if (!(error instanceof Failure)) report(error);
        yield framesOf(run.fail(code, message));
      }
    }
    return sseResponse(server, request, frames(), BRISK_KEEP_ALIVE_MS);
  };
  return { run };
}
