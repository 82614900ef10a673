import { sseFrame } from "../../http/stream.ts";
import { Empty } from "../../wire/dev/schema.ts";
import { describeError } from "../../wire/failure.ts";
import { DevError } from "../error.ts";
import { bundleView, contextView, skillFileView, skillView } from "../project/bundle-view.ts";
import type { Project } from "../project/project.ts";
import { readOptionalBody, requiredParameter, wholeNumber } from "./decode.ts";
import type { ApiCall, Area } from "./router.ts";
import { stream } from "./streams.ts";

function followEvents(call: ApiCall, { events }: Project): Response | undefined {
  const seen = call.request.headers.get("last-event-id");
  const after = seen === null ? events.latest : wholeNumber(call, "Last-Event-ID", seen);
  async function* frames(signal: AbortSignal): AsyncGenerator<string> {
    // An id that is ahead comes from an earlier run of the server, so the reader gets every event.
    for await (const { items } of events.follow(after > events.latest ? 0 : after, signal)) {
      yield items.map((event) => sseFrame(event, { event: event.type, id: event.sequence })).join("");
    }
  }
  return stream(call, "sse", frames);
}

export function projectApi(project: Project): Area {
  return {
    malformed: "projectRequest",
    routes: {
      "/api/project/status": { GET: () => ({ status: project.status() }) },
      "/api/project/rebuild": {
        async POST(call) {
          await readOptionalBody(call, Empty);
          await project.rebuild({ force: true });
          return { status: project.status() };
        },
      },
      "/api/project/events": { GET: (call) => followEvents(call, project) },
      "/api/project/bundle": { GET: () => ({ bundle: bundleView(project.current()) }) },
      "/api/project/skill": {
        query: ["name"],
        GET: (call) => skillView(project.current(), requiredParameter(call, "name")),
      },
      "/api/project/skill/file": {
        query: ["name", "file"],
        GET: (call) =>
          skillFileView(project.current(), requiredParameter(call, "name"), requiredParameter(call, "file")),
      },
      "/api/project/context": {
        async GET() {
          const epoch = project.current();
          using _ = epoch.agent.hold();
          return await contextView(epoch).catch((error) => {
            throw new DevError("toolsUnavailable", describeError(error));
          });
        },
      },
    },
  };
}
