// The agent as a model of OpenAI's Chat Completions API. The client keeps the history, and nothing is stored.
import { readJson } from "../../http/body.ts";
import { HttpError } from "../../http/error.ts";
import { sseFrame, sseResponse } from "../../http/stream.ts";
import { OPERATOR } from "../../store/types.ts";
import type { SessionEvent } from "../../wire/events.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/socket.ts";
import { gatewayUser } from "../auth/callers.ts";
import type { FrontEndServices, Handler } from "../front-ends.ts";
import { readAs } from "../reading.ts";
import { identityOf } from "../translation.ts";
import { Completion } from "./completion.ts";
import { openAiError, ParameterError } from "./errors.ts";
import { readChatRequest } from "./request.ts";

const unknownModel = (id: string): HttpError =>
  new ParameterError("model", `this server has only "${id}".`, "MODEL_NOT_FOUND", 404);

export function openAiFrontEnd({ sessions, agent }: FrontEndServices): {
  models: Handler;
  complete: Handler;
} {
  const created = Math.floor(performance.timeOrigin / 1000);

  const models: Handler = async ({ params }) => {
    const { id, name } = identityOf(agent().bundle);
    const model = { id, name, object: "model", created, owned_by: "ab" };
    if (params.id && params.id !== id) throw unknownModel(id);
    return Response.json(params.id ? model : { object: "list", data: [model] });
  };

  const complete: Handler = async ({ request, caller, server }) => {
    const { bundle, settings } = agent();
    const { id } = identityOf(bundle);
    const chat = readChatRequest(await readJson(request, MAX_MESSAGE_BYTES), request.headers, settings);
    if (chat.model !== id) throw unknownModel(id);

    // The operator's token is what a chat front end is most often given, and then many people use it.
    const user = caller.user === OPERATOR ? gatewayUser(OPERATOR, request.headers) : caller.user;
    const completion = new Completion(chat);
    const { history, prompt, options } = chat;
    const turn = await sessions.sendOnce(user, history, prompt, {
      requestId: completion.id,
      attended: false,
      options,
    });

    async function* events(): AsyncGenerator<SessionEvent> {
      try {
        yield* readAs(caller, turn.subscribe(), request.signal);
      } finally {
        // Nobody could ever read the rest.
        turn.interrupt();
      }
    }

    try {
      if (!chat.stream) return Response.json(await whole(completion, events()));
      const rest = chunks(completion, events());
      const { value: first = "" } = await rest.next();
      return sseResponse(server, request, withErrorEvent(first, rest));
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      // OpenAI's clients repeat a request after a 5xx unless told not to, and its tools would run again.
      return Response.json(openAiError(error), {
        status: error.status,
        headers: { "x-should-retry": "false" },
      });
    }
  };
  return { models, complete };
}

async function whole(completion: Completion, events: AsyncIterable<SessionEvent>): Promise<object | null> {
  let body: object | undefined;
  for await (const event of events) body = completion.whole(event);
  return body ?? null;
}

async function* chunks(completion: Completion, events: AsyncIterable<SessionEvent>): AsyncGenerator<string> {
  for await (const event of events) {
    const text = completion.chunks(event);
    if (text) yield text;
  }
}

async function* withErrorEvent(first: string, rest: AsyncGenerator<string>): AsyncGenerator<string> {
  try {
    yield first;
    yield* rest;
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    yield sseFrame(openAiError(error));
  } finally {
    await rest.return(undefined);
  }
}
