// The agent for other agents: A2A over JSON-RPC, in versions 1.0 and 0.3.

import { AgentCard } from "@a2a-js/sdk";
import { toJsonRpcError, VersionNotSupportedError } from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { readJson } from "../../http/body.ts";
import { HttpError } from "../../http/error.ts";
import { BRISK_KEEP_ALIVE_MS, sseFrame, sseResponse } from "../../http/stream.ts";
import { isRecord } from "../../wire/json.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import type { Admitted, FrontEndServices, Handler } from "../front-ends.ts";
import { agentCard, VERSIONS } from "./card.ts";
import { TaskHandler } from "./handler.ts";

export function a2aFrontEnd(services: FrontEndServices): { describe: Handler; receive: Handler } {
  const card = ({ sessions, request, base }: Admitted): object =>
    agentCard(sessions.agent().bundle, request, base);

  const describe: Handler = async (incoming) =>
    Response.json(card(incoming), { headers: { "cache-control": "private, no-cache", vary: "a2a-version" } });

  const receive: Handler = async (incoming) => {
    const { request, caller, server, base } = incoming;
    const sessions = incoming.sessions.only();
    const body = await readJson(request, MAX_MESSAGE_BYTES);
    if (!isRecord(body)) {
      throw new HttpError(400, "INVALID_REQUEST", "The body must be one JSON-RPC request.");
    }
    const refusal = (error: unknown): object => ({
      jsonrpc: "2.0",
      id: body.id ?? null,
      error: toJsonRpcError(error),
    });

    const handler = new TaskHandler({ ...services, sessions, base }, caller, request, async () =>
      AgentCard.fromJSON(card(incoming)),
    );
    let isStreaming = false;
    try {
      const outcome = await dispatch(body, request, handler);
      if (!(Symbol.asyncIterator in outcome)) return Response.json(outcome);
      // A refusal comes before the first event, and is an ordinary response.
      const first = await outcome.next();
      if (first.done) return new Response(null, { status: 204 });
      async function* frames(rest: AsyncGenerator<unknown>): AsyncGenerator<string> {
        try {
          yield sseFrame(first.value);
          for await (const event of rest) yield sseFrame(event);
        } catch (error) {
          yield sseFrame(refusal(error), { event: "error" });
        } finally {
          handler.close();
          await rest.return(undefined);
        }
      }
      isStreaming = true;
      return sseResponse(server, request, frames(outcome), BRISK_KEEP_ALIVE_MS);
    } catch (error) {
      return Response.json(refusal(error));
    } finally {
      if (!isStreaming) handler.close();
    }
  };
  return { describe, receive };
}

/** The two versions share no method name, so a client that forgets the header is still understood. */
async function dispatch(
  body: Record<string, unknown>,
  request: Request,
  handler: TaskHandler,
): Promise<object | AsyncGenerator<unknown>> {
  const version = request.headers.get("a2a-version")?.split(".", 2).join(".");
  if (version && !VERSIONS.includes(version)) {
    throw new VersionNotSupportedError(`A2A-Version must be ${VERSIONS.join(" or ")}.`);
  }
  const Transport = String(body.method).includes("/")
    ? (await import("@a2a-js/sdk/compat/v0_3/server")).LegacyJsonRpcTransportHandler
    : JsonRpcTransportHandler;
  return new Transport(handler).handle(body, new ServerCallContext());
}
