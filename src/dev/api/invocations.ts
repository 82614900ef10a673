import { sseFrame } from "../../http/stream.ts";
import {
  RouteInvocationRequest,
  type RouteInvocationSummary,
  type RunningRouteInvocationSummary,
} from "../../wire/dev/invocations.ts";
import { Empty } from "../../wire/dev/schema.ts";
import { DevError } from "../error.ts";
import type { Invocation } from "../invocations/invocation.ts";
import { type Invocations, MAX_INVOCATIONS } from "../invocations/invocations.ts";
import { routeManifest } from "../invocations/routes/listing.ts";
import type { Project } from "../project/project.ts";
import { numberParameter, readBody, readOptionalBody } from "./decode.ts";
import { type ApiCall, type Area, withStatus } from "./router.ts";
import { stream } from "./streams.ts";

const DEFAULT_LIMIT = 50;

export function readLimit(call: ApiCall): number {
  const limit = numberParameter(call, "limit", DEFAULT_LIMIT);
  if (limit >= 1 && limit <= MAX_INVOCATIONS) return limit;
  throw call.malformed(`"limit" must be from 1 to ${MAX_INVOCATIONS}.`);
}

function summaryOf({
  final,
  running,
  input,
  args,
}: Invocation): RouteInvocationSummary | RunningRouteInvocationSummary {
  if (!final) return { ...running, input, args };
  const { context, providers, events, document, result, projection, retention, ...summary } = final;
  return summary;
}

function follow(call: ApiCall, invocation: Invocation): Response | undefined {
  async function* frames(signal: AbortSignal): AsyncGenerator<string> {
    for await (const messages of invocation.follow(signal)) {
      yield messages.map((message) => sseFrame(message, { event: message.type })).join("");
    }
  }
  return stream(call, "sse", frames);
}

export function invocationsApi(project: Project, invocations: Invocations): Area {
  function find({ id }: ApiCall): Invocation {
    const invocation = invocations.find(id);
    if (invocation) return invocation;
    throw new DevError(
      "invocationUnknown",
      `There is no invocation ${id} among the last ${MAX_INVOCATIONS}.`,
    );
  }

  return {
    malformed: "invocationRequest",
    routes: {
      "/api/routes/manifest": { GET: async () => ({ manifest: await routeManifest(project.current()) }) },
      "/api/routes/invocations": {
        query: ["limit", "include"],
        GET(call) {
          const include = call.url.searchParams.get("include");
          if (include !== null && include !== "running")
            throw call.malformed('"include" can only be "running".');
          const listed = invocations.list().filter(({ final }) => final || include);
          return { invocations: listed.slice(0, readLimit(call)).map(summaryOf) };
        },
        async POST(call) {
          const request = await readBody(call, RouteInvocationRequest);
          const { running, ended } = await invocations.start(project.current(), request);
          return request.stream ? withStatus(202, { invocation: running }) : { invocation: await ended };
        },
      },
      "/api/routes/invocations/:id": {
        GET(call) {
          const { final, running } = find(call);
          return { invocation: final ?? running };
        },
      },
      "/api/routes/invocations/:id/stream": { GET: (call) => follow(call, find(call)) },
      "/api/routes/invocations/:id/cancel": {
        async POST(call) {
          await readOptionalBody(call, Empty);
          const invocation = find(call);
          if (invocation.final) {
            throw new DevError("invocationFinal", `It has ended already: ${invocation.final.status}.`);
          }
          return withStatus(202, { invocation: await invocation.cancel() });
        },
      },
    },
  };
}
