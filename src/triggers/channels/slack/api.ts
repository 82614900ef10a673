// Slack's Web API, with what the Chat SDK leaves to its `fetch`: rate limits, time limits, and where a token may go.
import {
  callSlackApi,
  fetchSlackFile,
  SlackApiError,
  type SlackApiOptions,
  type SlackFetch,
  uploadSlackFiles,
} from "@chat-adapter/slack/api";
import type { Source } from "../../../wire/files.ts";
import type { Thread } from "../platform.ts";

export const TRIES = 6;
const CALL_MS = 30_000;
const TRANSFER_MS = 10 * 60_000;
const MAX_PAUSE_S = 120;
const MAX_REDIRECTS = 3;

/** These are also tried again after a failure that leaves open whether they ran. */
const REPEATABLE = /\/(auth\.test|users\.info|conversations\.\w+|chat\.(update|delete|postEphemeral))$/;

const WRONG_TOKEN = "Check the tokens: botToken starts with xoxb-, and appToken with xapp-.";
/** What to do about the refusals that setting up an app runs into. */
const REMEDIES: Record<string, string> = {
  invalid_auth: WRONG_TOKEN,
  not_allowed_token_type: WRONG_TOKEN,
  missing_scope: "Add that scope to the app, and install it again.",
  not_in_channel: "Invite the bot to the channel.",
  channel_not_found: "Check the channel's id, and invite the bot to it.",
};

export function isSlackHost(url: URL, api: URL): boolean {
  const isBelow = (domain: string): boolean => `.${url.hostname}`.endsWith(`.${domain}`);
  return (
    url.origin === api.origin || (url.protocol === "https:" && ["slack.com", api.hostname].some(isBelow))
  );
}

export const isRefusal = (error: unknown, codes: string[]): boolean =>
  error instanceof SlackApiError && codes.includes(error.response?.error ?? "");

/** Whether the call may have run although it failed. Slack says that of its own internal errors too. */
export const mayHaveRun = (error: unknown): boolean =>
  !(error instanceof SlackApiError) ||
  (error.status ?? 0) >= 500 ||
  isRefusal(error, ["internal_error", "fatal_error"]);

export class SlackApi {
  readonly #url: URL;
  readonly #options: SlackApiOptions;
  /** Slack limits each method by itself. */
  readonly #pausedUntil = new Map<string, number>();

  constructor(url: string, token: string) {
    this.#url = new URL(url.replace(/\/?$/, "/"));
    const send = (target: string | URL, init?: RequestInit) => this.#send(new URL(target), init);
    this.#options = { apiUrl: this.#url.href, token, fetch: send as SlackFetch };
  }

  async call<Result>(method: string, body: Record<string, unknown> = {}): Promise<Result> {
    const response = await callSlackApi(method, body, this.#options);
    if (response.ok) return response as Result;
    const { error = "unknown_error", needed } = response;
    const cause = `Slack ${method} failed: ${needed ? `${error} (${needed})` : error}`;
    throw new SlackApiError(REMEDIES[error] ? `${cause}. ${REMEDIES[error]}` : cause, { method, response });
  }

  async upload({ conversation, id }: Thread, filename: string, data: Blob): Promise<void> {
    await uploadSlackFiles([{ filename, data }], { ...this.#options, channelId: conversation, threadTs: id });
  }

  download({ name, url, mimeType }: { name: string; url?: string; mimeType?: string }): Source {
    const options = this.#options;
    return {
      async *chunks() {
        if (!url) throw new Error(`Slack gives no address for ${name}.`);
        const response = await fetchSlackFile({ ...options, url });
        // Slack answers a token that may not read the file with its sign-in page.
        const isPage = response.headers.get("content-type")?.startsWith("text/html");
        if (isPage && mimeType !== "text/html") throw new Error(`The app needs files:read to read ${name}.`);
        yield* response.body ?? [];
      },
    };
  }

  async #send(url: URL, init?: RequestInit, redirects = 0): Promise<Response> {
    if (!isSlackHost(url, this.#url)) throw new Error(`${url.host} is not Slack, so it is not contacted.`);
    const response = await this.#sendPatiently(url, init);
    const location = response.status >= 300 && response.headers.get("location");
    if (!location || redirects === MAX_REDIRECTS) return response;
    return this.#send(new URL(location, url), init, redirects + 1);
  }

  async #sendPatiently(url: URL, init?: RequestInit): Promise<Response> {
    const isCall = url.href.startsWith(this.#url.href);
    const limit = isCall ? url.pathname : "files";
    for (let tries = 1; ; tries++) {
      const pause = (this.#pausedUntil.get(limit) ?? 0) - Date.now();
      if (pause > 0) await Bun.sleep(pause);
      const signal = AbortSignal.timeout(isCall ? CALL_MS : TRANSFER_MS);
      const sent = fetch(url, { ...init, signal, redirect: "manual" });
      const response = await sent.catch(() => undefined);
      const hasFailed = !response || response.status >= 500;
      const mayRetry = response?.status === 429 || (hasFailed && REPEATABLE.test(url.pathname));
      if (!mayRetry || tries === TRIES) return sent;
      const seconds = Number(response?.headers.get("retry-after")) || tries;
      this.#pausedUntil.set(limit, Date.now() + Math.min(seconds, MAX_PAUSE_S) * 1000);
    }
  }
}
