// The requests that are open on one connection: their timeouts, and whom a server's question is for.

import { AsyncLocalStorage } from "node:async_hooks";
import {
  type ElicitRequest,
  type ElicitResult,
  isInputRequiredResult,
  isSpecType,
  type ListRootsResult,
  type RequestOptions,
} from "@modelcontextprotocol/client";
import { LONGEST_TIMER_MS, unlessAborted } from "../system/waiting.ts";
import { Failure } from "../wire/failure.ts";
import { elicit } from "./elicitation.ts";
import type { Caller } from "./types.ts";

const MAX_INPUT_ROUNDS = 20;
const POLL_MS = 250;

/** How long after a cancelled call a server may still ask that call's question. */
const ABANDONED_MS = 10 * 60_000;

/** Sends the request once, with `retry` added to its parameters. */
export type Send<T> = (retry: Record<string, unknown>, options: RequestOptions) => Promise<T>;

interface OpenRequest {
  caller: Caller;
  /** False for a list, which `ab` reads in the background and no question comes of. */
  mayAsk: boolean;
  answer(params: ElicitRequest["params"]): Promise<ElicitResult>;
}

export interface Calls {
  run<T>(method: string, caller: Caller, send: Send<T>): Promise<T>;
  /** Answers a question that arrived as a request of its own, as it does before revision 2026-07-28. */
  answer(params: ElicitRequest["params"]): Promise<ElicitResult>;
  /** For whom a request is being sent, while it is. */
  caller(): Caller | undefined;
  /** Resolves when the requests that are open now have ended. */
  drained(): Promise<unknown>;
}

interface CallsOptions {
  server: string;
  timeout: number;
  roots?: ListRootsResult;
  warn(message: string): void;
}

/** From revision 2026-07-28 a server answers with its questions, and the request is sent again with the answers. */
async function converse<T>(
  call: OpenRequest,
  send: Send<T>,
  options: RequestOptions,
  roots?: ListRootsResult,
): Promise<T> {
  let retry = {};
  for (let round = 0; round < MAX_INPUT_ROUNDS; round++) {
    const result = await send(retry, options);
    if (!isInputRequiredResult(result)) return result;
    const answers: [string, ElicitResult | ListRootsResult][] = [];
    for (const [key, request] of Object.entries(result.inputRequests ?? {})) {
      if (roots && request.method === "roots/list") answers.push([key, roots]);
      // The check wants an id with a link, which 2026-07-28 no longer has.
      else if (isSpecType.ElicitRequest({ ...request, params: { elicitationId: "", ...request.params } })) {
        answers.push([key, await call.answer(request.params as ElicitRequest["params"])]);
      } else throw new Failure("MCP_FAILED", `it needs ${request.method}, which ab does not offer`);
    }
    if (answers.length === 0) await Bun.sleep(POLL_MS);
    const inputResponses = answers.length > 0 ? Object.fromEntries(answers) : undefined;
    retry = { inputResponses, requestState: result.requestState };
  }
  throw new Failure("MCP_FAILED", `it still wanted more input after ${MAX_INPUT_ROUNDS} rounds`);
}

export function createCalls({ server, timeout, roots, warn }: CallsOptions): Calls {
  const open = new Map<OpenRequest, Promise<unknown>>();
  /** Over streamable HTTP a question arrives on its call's own response, which is read in that call's context. */
  const currentCall = new AsyncLocalStorage<OpenRequest>();
  /** When each user last left a request unanswered. */
  const abandoned = new Map<string | undefined, number>();

  async function run<T>(method: string, caller: Caller, send: Send<T>): Promise<T> {
    const silence = new AbortController();
    const signal = caller.signal ? AbortSignal.any([caller.signal, silence.signal]) : silence.signal;
    let questions = 0;
    // Not the SDK's timer, which would run on while a person thinks.
    const timer = setTimeout(() => {
      if (questions > 0) return;
      const hint = 'If it needs longer, raise its "timeout" in mcp.json.';
      silence.abort(new Failure("MCP_TIMEOUT", `no answer or progress for ${timeout / 1000} s`, { hint }));
    }, timeout);

    const call: OpenRequest = {
      caller,
      mayAsk: !method.endsWith("/list"),
      async answer(params) {
        questions++;
        try {
          return await elicit(server, params, async (question) =>
            open.has(call) ? caller.ask?.(question) : undefined,
          );
        } finally {
          questions--;
          if (open.has(call)) timer.refresh();
        }
      },
    };
    const traced = caller.trace && { _meta: caller.trace };
    const sendAsCall: Send<T> = (retry, options) =>
      currentCall.run(call, send, { ...traced, ...retry }, options);
    const options: RequestOptions = {
      signal,
      timeout: LONGEST_TIMER_MS,
      allowInputRequired: true,
      onprogress({ progress, total, message }) {
        timer.refresh();
        caller.progress?.({ completed: progress, total, message });
      },
    };
    const result = unlessAborted(converse(call, sendAsCall, options, roots), signal);
    open.set(call, result);
    try {
      return await result;
    } finally {
      clearTimeout(timer);
      open.delete(call);
      if (signal.aborted && call.mayAsk) abandoned.set(caller.user, Date.now());
    }
  }

  /** Over stdio and SSE a question does not name its call, so it is passed on only if there can be no doubt. */
  function soleCall(): OpenRequest | undefined {
    const calls = [...open.keys()].filter((call) => call.mayAsk);
    const { user, sessionId } = calls[0]?.caller ?? {};
    for (const [other, time] of abandoned) {
      if (Date.now() - time > ABANDONED_MS) abandoned.delete(other);
      else if (other !== user) return undefined;
    }
    if (calls.some(({ caller }) => caller.user !== user || caller.sessionId !== sessionId)) return undefined;
    return calls[0];
  }

  return {
    run,
    async answer(params) {
      const call = currentCall.getStore() ?? soleCall();
      if (call) return call.answer(params);
      warn("a question was cancelled, because it is not certain which session it is for");
      return { action: "cancel" };
    },
    caller: () => currentCall.getStore()?.caller,
    drained: () => Promise.allSettled(open.values()),
  };
}
