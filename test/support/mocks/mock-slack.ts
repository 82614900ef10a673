// Slack on loopback: its Web API, files, Socket Mode and signed webhooks. It refuses what Slack documents that it
// refuses, and grants only the scopes and events of the manifest in docs/reference/slack.md.
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../ab.ts";

const MANIFEST = Bun.YAML.parse(
  readFileSync(join(ROOT, "docs/reference/slack.md"), "utf8").match(/```yaml\n([^`]*)/)[1],
);
const [BOT_TOKEN, APP_TOKEN, SECRET] = ["xoxb-made-up", "xapp-made-up", "made-up-signing-secret"];
const ACK_MS = 3000;
const RETRIES = 3;

export const BOT = "UBOT";
const USERS = {
  UALICE: {},
  UBOB: {},
  UGUEST: { is_restricted: true },
  UOUTSIDER: { team_id: "TOTHER" },
  UROBOT: { is_bot: true },
  [BOT]: { is_bot: true },
};

const SCOPES = {
  "chat.postMessage": "chat:write",
  "chat.postEphemeral": "chat:write",
  "chat.update": "chat:write",
  "chat.delete": "chat:write",
  "conversations.history": "channels:history",
  "conversations.replies": "channels:history",
  "files.getUploadURLExternal": "files:write",
  "files.completeUploadExternal": "files:write",
  "reactions.add": "reactions:write",
  "users.info": "users:read",
};

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const notifiesGroup = (text) =>
  /<!(channel|here|everyone|subteam)|<@S|(?<![a-z\d])@(channel|here|everyone)(?![a-z\d])/i.test(text);

function contentFault({ text, markdown_text: markdown, blocks = [] }, isEdit) {
  if (markdown && (text || blocks.length > 0)) return "markdown_text_conflict";
  if (!text && !markdown && blocks.length === 0) return "no_text";
  if (markdown?.length > 12_000 || text?.length > 40_000) return "msg_too_long";
  if (isEdit && Buffer.byteLength(markdown ? escaped(markdown) : (text ?? "")) > 4000) return "msg_too_long";
  // Each heading becomes a block.
  if (blocks.length > 50 || markdown?.match(/^# /gm)?.length > 50) return "invalid_blocks";
  if (JSON.stringify(blocks).length > 13_000) return "msg_blocks_too_long";
  const ids = blocks.flatMap(({ block_id }) => block_id ?? []);
  if (new Set(ids).size < ids.length || ids.some((id) => id.length > 255)) return "invalid_blocks";
  const buttons = blocks.flatMap(({ type, elements }) => (type === "actions" ? elements : []));
  if (buttons.some(({ text, action_id }) => text.text.length > 75 || action_id.length > 255))
    return "invalid_blocks";
}

/** Slack may give fewer than were asked for, and gives metadata's payload only on request. */
function pageOf(all, { cursor = 0, include_all_metadata }) {
  const end = Number(cursor) + 2;
  const messages = all.slice(cursor, end).map(({ file, ...message }) => ({
    ...message,
    ...(!include_all_metadata && { metadata: undefined }),
    ...(file && { files: [{ name: file.name, size: Buffer.byteLength(file.content) }] }),
  }));
  return { messages, response_metadata: { next_cursor: end < all.length ? String(end) : "" } };
}

export function startMockSlack() {
  const sockets = new Set();
  const acks = new Map();
  const stored = new Map();
  const limited = new Map();
  let count = 0;
  const nextTs = () => `1800000000.${String(++count).padStart(6, "0")}`;
  const find = ({ channel, ts }) => slack.messages.find((each) => each.channel === channel && each.ts === ts);

  function write(args, old) {
    const error = contentFault(args, Boolean(old));
    if (error) return { error };
    const { channel, thread_ts, blocks = old?.blocks, text = args.markdown_text } = args;
    if (notifiesGroup(text)) slack.faults.push(`notified a group: ${text}`);
    if (!old && (args.unfurl_links !== "false" || args.unfurl_media !== "false"))
      slack.faults.push(`may unfurl: ${text}`);
    const message = old ?? { channel, thread_ts, ts: nextTs(), user: BOT, bot_id: "BBOT" };
    if (!old) slack.messages.push(message);
    Object.assign(message, { text, blocks }, args.metadata && { metadata: JSON.parse(args.metadata) });
    if (!old && channel.startsWith("D")) void slack.send(eventOf(message));
    return { channel, ts: message.ts };
  }

  const methods = {
    "auth.test": () => ({ user_id: BOT, team_id: "TTEAM", bot_id: "BBOT" }),
    "apps.connections.open": () => ({ url: `ws://${server.url.host}/link` }),
    "users.info": ({ user }) =>
      USERS[user] ? { user: { id: user, team_id: "TTEAM", ...USERS[user] } } : { error: "user_not_found" },
    "chat.postMessage": (args) =>
      /^[CD][A-Z\d]+$/.test(args.channel) ? write(args) : { error: "channel_not_found" },
    "chat.update": (args) =>
      find(args)?.user === BOT ? write(args, find(args)) : { error: "message_not_found" },
    "chat.delete": (args) => void slack.messages.splice(slack.messages.indexOf(find(args)), 1),
    "chat.postEphemeral"(args) {
      // In a thread it is shown only once that has a reply.
      const isShown = !args.thread_ts || slack.messages.some(({ thread_ts }) => thread_ts === args.thread_ts);
      if (isShown) slack.whispers.push(args);
    },
    "reactions.add": ({ timestamp }) => void slack.reactions.push(timestamp),
    "conversations.history"({ channel, ...args }) {
      const flow = slack.messages.filter((each) => each.channel === channel && !each.thread_ts);
      return pageOf(flow.reverse(), args);
    },
    "conversations.replies"({ channel, ts, oldest = "", latest = "9", inclusive, ...args }) {
      const first = find({ channel, ts });
      if (!first) return { error: "thread_not_found" };
      const isInRange = ({ ts }) =>
        (oldest < ts && ts < latest) || (inclusive && [oldest, latest].includes(ts));
      const rest = slack.messages.filter(
        (each) => each.channel === channel && each.thread_ts === ts && isInRange(each),
      );
      const page = pageOf(rest, args);
      return { ...page, messages: [first, ...page.messages] };
    },
    "files.getUploadURLExternal"({ filename, length }) {
      if (!Number(length)) return { error: "invalid_arguments" };
      const file_id = `F${++count}`;
      stored.set(file_id, { name: filename });
      return { file_id, upload_url: `${server.url}upload/${file_id}` };
    },
    "files.completeUploadExternal"({ files, channel_id: channel, thread_ts }) {
      const file = stored.get(JSON.parse(files)[0].id);
      slack.messages.push({ channel, thread_ts, ts: nextTs(), user: BOT, text: "", file });
    },
  };

  async function call(method, request) {
    const args = Object.fromEntries(await request.formData());
    if (slack.stalled.has(method)) {
      slack.stalled.set(method, true);
      return new Promise(() => {});
    }
    if (slack.failing.delete(method)) return new Response("Bad Gateway", { status: 502 });
    const limit = limited.get(method);
    if (limit) limit.until ??= Date.now() + 1000;
    if (Date.now() < limit?.until) {
      limit.refused++;
      return Response.json(
        { ok: false, error: "ratelimited" },
        { status: 429, headers: { "retry-after": "1" } },
      );
    }
    const token = method === "apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
    const needed = SCOPES[method];
    if (request.headers.get("authorization") !== `Bearer ${token}`)
      return Response.json({ ok: false, error: "invalid_auth" });
    if (needed && !slack.scopes.has(needed))
      return Response.json({ ok: false, error: "missing_scope", needed });
    const result = methods[method]({ ...args, blocks: args.blocks && JSON.parse(args.blocks) });
    const mishap = slack.mishaps.get(method);
    if (slack.mishaps.delete(method)) return mishap();
    return Response.json({ ok: !result?.error, ...result });
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const [, kind, name] = new URL(request.url).pathname.split("/");
      if (kind === "link") return void server.upgrade(request);
      if (kind === "api") return call(name, request);
      if (kind === "upload") {
        stored.get(name).content = await request.text();
        return new Response("OK");
      }
      const mayRead =
        request.headers.get("authorization") === `Bearer ${BOT_TOKEN}` && slack.scopes.has("files:read");
      if (!mayRead) return new Response("Sign in", { headers: { "content-type": "text/html" } });
      const { content, redirect } = stored.get(name);
      return redirect ? Response.redirect(redirect) : new Response(content);
    },
    websocket: {
      open(socket) {
        sockets.add(socket);
        socket.send(JSON.stringify({ type: "hello", num_connections: sockets.size }));
      },
      message: (_, text) => acks.get(JSON.parse(String(text)).envelope_id)?.(true),
      close: (socket) => void sockets.delete(socket),
    },
  });

  function eventOf({ channel, ...message }) {
    const isDirect = channel.startsWith("D");
    const kind = isDirect ? { type: "message", channel_type: "im" } : { type: "app_mention" };
    const isWanted = MANIFEST.settings.event_subscriptions.bot_events.includes(
      isDirect ? "message.im" : kind.type,
    );
    const event = {
      ...kind,
      channel,
      ...message,
      ...(isDirect && message.files && { subtype: "file_share" }),
    };
    return isWanted && { type: "event_callback", team_id: "TTEAM", event_id: `Ev${++count}`, event };
  }

  function bySocket(socket, payload, retry) {
    const envelope_id = crypto.randomUUID();
    const type = payload.type === "event_callback" ? "events_api" : "interactive";
    socket.send(JSON.stringify({ envelope_id, type, payload, retry_attempt: retry }));
    return new Promise((resolve) => {
      acks.set(envelope_id, resolve);
      setTimeout(resolve, ACK_MS, false).unref();
    });
  }

  const slack = {
    env: {
      SLACK_API: `${server.url}api/`,
      SLACK_BOT_TOKEN: BOT_TOKEN,
      SLACK_APP_TOKEN: APP_TOKEN,
      SLACK_SECRET: SECRET,
    },
    scopes: new Set(MANIFEST.oauth_config.scopes.bot),
    messages: [],
    whispers: [],
    reactions: [],
    /** What Slack would take, but must never be sent. */
    faults: [],
    sockets,
    /** Methods that never answer, and whether each has been called. */
    stalled: new Map(),
    /** Methods whose next call fails. */
    failing: new Set(),
    /** Methods whose next call takes effect, with what is answered in place of its result. */
    mishaps: new Map(),
    /** The request URL. Without one, events go by socket. */
    webhook: "",
    stop: () => server.stop(true),

    /** Answers the method with 429 for a second from its next call. */
    limit: (method) => limited.set(method, { refused: 0 }).get(method),

    post(url, payload, { secret = SECRET, time = Date.now(), retry = 0 } = {}) {
      const json = JSON.stringify(payload);
      const isForm = payload.type === "block_actions";
      const body = isForm ? String(new URLSearchParams({ payload: json })) : json;
      const timestamp = String(Math.floor(time / 1000));
      const headers = {
        "content-type": isForm ? "application/x-www-form-urlencoded" : "application/json",
        "x-slack-request-timestamp": timestamp,
        "x-slack-signature": `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`,
        ...(retry && { "x-slack-retry-num": String(retry), "x-slack-retry-reason": "http_timeout" }),
      };
      return fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(ACK_MS) });
    },

    /** True once it is acknowledged in time. An event is tried again, at once; a press is not. */
    async send(payload, to = slack.webhook || [...sockets].at(-1)) {
      for (let retry = 0; to && retry <= (payload.type === "event_callback" ? RETRIES : 0); retry++) {
        const response = typeof to === "string" && (await slack.post(to, payload, { retry }).catch(() => {}));
        if (typeof to === "string" ? response?.ok : await bySocket(to, payload, retry)) return true;
      }
      return false;
    },

    /** Adds a person's message, and gives its event. A file is `{name, content}`, or has a `url` or a `redirect`. */
    write(user, text, { channel = "CTEAM", thread, files } = {}) {
      const shared = files?.map((file) => {
        const id = `F${++count}`;
        stored.set(id, file);
        const url_private = file.url ?? `${server.url}files/${id}`;
        return { id, name: file.name, size: file.content?.length, mimetype: "text/plain", url_private };
      });
      const message = { channel, user, text, ts: nextTs(), thread_ts: thread, files: shared };
      slack.messages.push(message);
      return eventOf(message);
    },

    /** Presses the button with this label, or with `typed` fills in the message's field. */
    press(user, message, label, { typed, to } = {}) {
      const block = message.blocks.find(({ type }) => type === (typed ? "input" : "actions"));
      const { action_id, type } = block.element ?? block.elements.find(({ text }) => text.text === label);
      const payload = {
        type: "block_actions",
        user: { id: user, team_id: "TTEAM" },
        trigger_id: String(++count),
        container: { type: "message", channel_id: message.channel, message_ts: message.ts },
        message,
        actions: [{ type, action_id, block_id: block.block_id, value: typed }],
      };
      return slack.send(payload, to);
    },
  };
  return slack;
}
