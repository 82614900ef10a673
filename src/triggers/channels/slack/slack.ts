// Slack as a platform. It takes the Chat SDK's parts for webhooks, the API and text, and not its `Chat` class, which
// acknowledges an event before anything is stored and keeps conversations of its own.
import { escapeSlackText } from "@chat-adapter/slack/format";
import {
  parseSlackWebhookBody,
  type SlackBlockActionsPayload,
  type SlackWebhookPayload,
  verifySlackSignature,
} from "@chat-adapter/slack/webhook";
import { readBody } from "../../../http/body.ts";
import { HttpError } from "../../../http/error.ts";
import { describeError } from "../../../wire/failure.ts";
import type { Address, CloseCard, Connect, Message, Press, Thread } from "../platform.ts";
import { isRefusal, mayHaveRun, SlackApi, TRIES } from "./api.ts";
import { type Block, blocksOf, closedBlocks, defuse, readAction, sizeOf } from "./format.ts";
import { stayConnected } from "./socket.ts";
import { SlackWorkspace } from "./workspace.ts";

const MAX_BODY_BYTES = 1024 * 1024;
/** `chat.update` may be called about 50 times a minute, and each reply's last edit needs one of those. */
const EDIT_INTERVAL_MS = 1500;
/** Edits, joins and the like are not somebody speaking. */
const SPOKEN = [undefined, "file_share", "thread_broadcast", "me_message"];
/** Markdown that Slack cannot turn into one message's blocks, such as too many headings. */
const UNRENDERABLE = ["invalid_blocks", "msg_blocks_too_long"];
const QUIET = { unfurl_links: false, unfurl_media: false, link_names: false, parse: "none" };

interface Sent {
  channel: string;
  ts: string;
}

async function write(markdown: string, send: (content: object) => Promise<Sent>): Promise<string> {
  const text = defuse(markdown);
  const { ts } = await send({ markdown_text: text }).catch((error) => {
    if (!isRefusal(error, UNRENDERABLE)) throw error;
    return send({ text: escapeSlackText(text), blocks: [] });
  });
  return ts;
}

export const connectSlack: Connect = ({ settings, accept, warn, onConnected }) => {
  const { apiUrl = "", botToken = "", appToken, signingSecret } = settings;
  const api = new SlackApi(apiUrl, botToken);
  const workspace = new SlackWorkspace(api);
  const placeOf = ({ conversation, id }: Thread) => ({ channel: conversation, thread_ts: id });

  /** Slack has no idempotency key, so a post that may have arrived is looked for before it is sent again. */
  async function postOnce(thread: Thread, key: string, content: object): Promise<Sent> {
    const metadata = { event_type: "ab_message", event_payload: { key } };
    const message = { ...placeOf(thread), ...QUIET, ...content, metadata };
    for (let tries = 1; ; tries++) {
      try {
        return await api.call<Sent>("chat.postMessage", message);
      } catch (error) {
        if (!mayHaveRun(error) || tries === TRIES) throw error;
        if (tries === 1) warn(`cannot post to Slack: ${describeError(error)}; trying again`);
      }
      await Bun.sleep(tries * 1000);
      const found = (await workspace.posted(thread).catch(() => [])).find((each) => each.key === key);
      if (found) return { channel: thread.conversation, ts: found.id };
    }
  }

  function closer(channel: string, ts: string, blocks: Block[]): CloseCard {
    return (text) =>
      api.call("chat.update", { channel, ts, text, blocks: closedBlocks(blocks, text), ...QUIET });
  }

  function whisperer(thread: Thread, user: string): Message["whisper"] {
    return (text) =>
      api.call("chat.postEphemeral", { ...placeOf(thread), user, text: escapeSlackText(defuse(text)) });
  }

  function messageOf(event: SlackWebhookPayload): Message | undefined {
    if (event.kind !== "app_mention" && event.kind !== "direct_message") return undefined;
    const { channelId, ts, threadTs, userId: sender, raw } = event;
    const isPrivate = event.kind === "direct_message";
    if (!sender || raw.edited || !SPOKEN.includes(raw.subtype as string | undefined)) return undefined;
    // The agent's own direct messages come back as events, and a mention in one comes twice.
    if (isPrivate ? raw.bot_id : channelId.startsWith("D")) return undefined;
    const thread = { conversation: channelId, id: isPrivate && threadTs === ts ? undefined : threadTs };
    return {
      kind: "message",
      id: `${channelId}:${ts}`,
      thread,
      sender,
      // Slack shows no whisper in a thread that has no replies yet.
      whisper: whisperer(threadTs === ts ? { conversation: channelId } : thread, sender),
      isPrivate,
      isAutomated: Boolean(raw.bot_id),
      text: () => workspace.readable(event.text),
      files: (event.files ?? []).map(({ id, name = id, url, downloadUrl, mimeType, size }) => ({
        name,
        source: { ...api.download({ name, mimeType, url: downloadUrl ?? url }), size },
      })),
      earlier: (extent) => workspace.earlier({ thread, sender, isPrivate }, ts, extent),
      markSeen: () => api.call("reactions.add", { channel: channelId, timestamp: ts, name: "eyes" }),
    };
  }

  function pressOf(event: SlackBlockActionsPayload): Press | undefined {
    const { actions, channelId, messageTs, threadTs, userId, triggerId, messageBlocks = [] } = event;
    if (!actions[0] || !channelId || !messageTs) return undefined;
    const thread = { conversation: channelId, id: threadTs === messageTs ? undefined : threadTs };
    return {
      kind: "press",
      id: `${channelId}:${messageTs}:${triggerId}`,
      thread,
      sender: userId,
      whisper: whisperer(thread, userId),
      ...readAction(actions[0]),
      close: closer(channelId, messageTs, messageBlocks as Block[]),
    };
  }

  async function take(event: SlackWebhookPayload): Promise<void> {
    const received = event.kind === "block_actions" ? pressOf(event) : messageOf(event);
    if (received) await accept(received);
  }

  async function recall({ id, thread }: Address): Promise<Message | undefined> {
    const [channel = "", ts = ""] = id.split(":");
    const posted = await workspace.message(thread, ts);
    const kind = channel.startsWith("D") ? { type: "message", channel_type: "im" } : { type: "app_mention" };
    const event = { ...posted, ...kind, channel, edited: undefined };
    return posted && messageOf(parseSlackWebhookBody(JSON.stringify({ type: "event_callback", event })));
  }

  /** An envelope holds what a webhook's body would. */
  function takeEnvelope(type: string, payload: unknown): Promise<void> {
    const json = JSON.stringify(payload);
    return take(
      parseSlackWebhookBody(type === "interactive" ? `${new URLSearchParams({ payload: json })}` : json),
    );
  }

  async function receive(request: Request): Promise<Response> {
    const { headers } = request;
    const body = new TextDecoder().decode(await readBody(request, MAX_BODY_BYTES));
    await verifySlackSignature(body, headers, { signingSecret }).catch((error) => {
      throw new HttpError(401, "AUTH_REQUIRED", `${error.message}.`);
    });
    const event = parseSlackWebhookBody(body, { headers });
    await take(event);
    return event.kind === "url_verification" ? Response.json({ challenge: event.challenge }) : new Response();
  }

  return {
    sizeOf,
    editIntervalMs: EDIT_INTERVAL_MS,
    receive: signingSecret ? receive : undefined,
    listen(signal) {
      // A bad token is reported now, and not at the first message.
      workspace.self().catch(warn);
      const listener = { take: takeEnvelope, warn, onConnected };
      if (appToken) void stayConnected(new SlackApi(apiUrl, appToken), listener, signal);
    },
    recall,
    person: (id) => workspace.person(id),
    posted: (thread) => workspace.posted(thread),
    post: (thread, key, markdown) => write(markdown, (content) => postOnce(thread, key, content)),
    edit: async ({ conversation: channel }, ts, markdown) =>
      void (await write(markdown, (content) =>
        api.call("chat.update", { channel, ts, ...QUIET, ...content }),
      )),
    remove: ({ conversation: channel }, ts) => api.call("chat.delete", { channel, ts }),
    upload: (thread, name, bytes) => api.upload(thread, defuse(name), bytes),
    async ask(thread, key, card, id) {
      const blocks = blocksOf(card);
      if (id) return closer(thread.conversation, id, blocks);
      // A conversation may have been named, and an edit takes only its id.
      const { channel, ts } = await postOnce(thread, key, {
        blocks,
        text: escapeSlackText(defuse(card.title)),
      });
      return closer(channel, ts, blocks);
    },
  };
};
