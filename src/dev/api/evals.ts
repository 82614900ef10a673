import { EvalRunRequest, SaveCaseRequest } from "../../wire/dev/evals.ts";
import { Empty } from "../../wire/dev/schema.ts";
import { DevError } from "../error.ts";
import { readChat } from "../evals/chat.ts";
import type { EvalRunner } from "../evals/runner.ts";
import { saveCase } from "../evals/save.ts";
import type { Project } from "../project/project.ts";
import { readBody, readOptionalBody } from "./decode.ts";
import { type ApiCall, type Area, withStatus } from "./router.ts";
import { stream } from "./streams.ts";

function followRun(call: ApiCall, runner: EvalRunner): Response | undefined {
  async function* lines(signal: AbortSignal): AsyncGenerator<string> {
    for await (const _ of runner.pulse.follow(0, signal)) yield `${JSON.stringify({ run: runner.run })}\n`;
  }
  return stream(call, "ndjson", lines);
}

async function save(call: ApiCall, project: Project): Promise<Response> {
  const { sessionId } = await readBody(call, SaveCaseRequest);
  const epoch = project.current();
  using _ = epoch.agent.hold();
  const { store, chats } = epoch.runtime;
  if (!(await store.sessions.get(sessionId))) throw new DevError("evalUnknown", "There is no such chat.");
  const chat = await readChat(store.sessions, chats, sessionId, epoch.bundle.root);
  return withStatus(201, { saved: await saveCase(chat, epoch) });
}

export function evalsApi(project: Project, runner: EvalRunner): Area {
  return {
    malformed: "evalRequest",
    routes: {
      "/api/evals": { GET: () => runner.view() },
      "/api/evals/stream": { GET: (call) => followRun(call, runner) },
      "/api/evals/cases": { POST: (call) => save(call, project) },
      "/api/evals/run": {
        async POST(call) {
          await runner.start(await readOptionalBody(call, EvalRunRequest));
          return withStatus(202, { run: runner.run });
        },
      },
      "/api/evals/cancel": {
        async POST(call) {
          await readOptionalBody(call, Empty);
          await runner.cancel();
          return { run: runner.run };
        },
      },
    },
  };
}
