// The agent as a model of OpenAI's Chat Completions API. The client keeps the history, and no session is stored.
import type { Agent } from "../../agent/agent.ts";
import { readJson } from "../../http/body.ts";
import { HttpError } from "../../http/error.ts";
import { sseFrame, sseResponse } from "../../http/stream.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { SessionEvent } from "../../wire/events.ts";
import { isFailure } from "../../wire/failure.ts";
import { MAX_MESSAGE_BYTES } from "../../wire/serving/socket.ts";
import { traceContextOf } from "../../wire/serving/trace.ts";
import { grantLink } from "../auth/links.ts";
import type { FrontEndServices, Handler } from "../front-ends.ts";
import { readAs } from "../reading.ts";
import { identityOf } from "../translation.ts";
import { Completion } from "./completion.ts";
import { openAiError, ParameterError } from "./errors.ts";
import { type FileHandlers, fileHandlers, fileReader, userOf } from "./files.ts";
import { readChatRequest } from "./request.ts";

/** A view of the one agent that is this model. */
function modelNamed(sessions: Sessions, id: string): Sessions {
  try {
    return sessions.only(id);
  } catch (error) {
    if (!isFailure(error, "AGENT_NOT_FOUND")) throw error;
    throw new ParameterError("model", error.message, "MODEL_NOT_FOUND", 404);
  }
}

export function openAiFrontEnd({
  store,
}: FrontEndServices): FileHandlers & { models: Handler; complete: Handler } {
  const created = Math.floor(performance.timeOrigin / 1000);

  function modelOf({ bundle }: Agent): object {
    const { id, name } = identityOf(bundle);
    return { id, name, object: "model", created, owned_by: "ab" };
  }

  const models: Handler = async ({ params, sessions }) =>
    Response.json(
      params.id
        ? modelOf(modelNamed(sessions, params.id).agent())
        : { object: "list", data: sessions.reach.served.map(modelOf) },
    );

  const complete: Handler = async (incoming) => {
    const { request, caller, server, sessions: reached } = incoming;
    const body = await readJson(request, MAX_MESSAGE_BYTES);
    const chat = await readChatRequest(
      body,
      request.headers,
      (id) => modelNamed(reached, id).agent().settings,
      fileReader(store.files, incoming),
    );
    const sessions = modelNamed(reached, chat.model);

    const user = userOf(incoming);
    const completion = new Completion(chat, incoming.base);
    const { history, prompt, options } = chat;
    const turn = await sessions.sendOnce(user, history, prompt, {
      requestId: completion.id,
      attended: false,
      protocol: "openai",
      trace: traceContextOf(request.headers),
      credential: caller.credential,
      options,
    });

    async function* events(): AsyncGenerator<SessionEvent> {
      try {
        for await (const event of readAs(caller, turn.subscribe(), request.signal)) {
          if (event.type === "file.sent")
            await grantLink(store, { ...caller, user }, event.file.id, completion.linkKey);
          yield event;
        }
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
  return { models, complete, ...fileHandlers(store.files) };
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
