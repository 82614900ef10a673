// Reads from a Slack workspace: who somebody is, and what a thread holds.
import type { Standing } from "../../../bundle/types.ts";
import { shared } from "../../../system/waiting.ts";
import type { Message, Person, Posted, Thread } from "../platform.ts";
import { isRefusal, type SlackApi } from "./api.ts";
import { asTyped } from "./format.ts";

const PAGE_SIZE = 200;
/** How far back a conversation's own flow is read. A thread is read whole. */
const MAX_HISTORY = 1000;
const GONE = ["channel_not_found", "thread_not_found"];
/** It is the one bot that Slack does not mark as one. */
const SLACKBOT = "USLACKBOT";

interface Self {
  user_id: string;
  team_id: string;
  enterprise_id?: string;
}

interface User {
  id: string;
  team_id?: string;
  deleted?: boolean;
  is_bot?: boolean;
  is_restricted?: boolean;
  is_ultra_restricted?: boolean;
  is_stranger?: boolean;
  enterprise_user?: { enterprise_id?: string };
}

interface SlackMessage {
  ts: string;
  user?: string;
  bot_id?: string;
  text?: string;
  metadata?: { event_payload?: { key?: string } };
  files?: { name: string; size: number }[];
  attachments?: { text?: string; fallback?: string }[];
}

function standingsOf(user: User, self: Self): Standing[] {
  const isOfOrganisation = !!self.enterprise_id && user.enterprise_user?.enterprise_id === self.enterprise_id;
  const applies: [Standing, boolean | undefined][] = [
    ["bots", user.is_bot || user.id === SLACKBOT],
    ["outsiders", user.is_stranger || (user.team_id !== self.team_id && !isOfOrganisation)],
    ["guests", user.is_restricted || user.is_ultra_restricted],
  ];
  return applies.flatMap(([standing, does]) => (does ? standing : []));
}

/** Alerts often have their words in attachments alone. */
const wordsOf = ({ text, attachments = [] }: SlackMessage): string =>
  [text, ...attachments.map((each) => each.text ?? each.fallback)].filter(Boolean).join("\n");

export class SlackWorkspace {
  #known?: Self;
  readonly #lookUpSelf = shared(() => this.api.call<Self>("auth.test"));

  constructor(private readonly api: SlackApi) {}

  async self(): Promise<Self> {
    this.#known ??= await this.#lookUpSelf();
    return this.#known;
  }

  /** Slack is asked each time, so that somebody who is made a guest is one at once. */
  async person(id: string): Promise<Person | undefined> {
    const self = await this.self();
    if (id === self.user_id) return undefined;
    const { user } = await this.api.call<{ user: User }>("users.info", { user: id });
    if (user.deleted) return undefined;
    return { user: `slack:${user.team_id ?? self.team_id}:${id}`, standings: standingsOf(user, self) };
  }

  async readable(text: string): Promise<string> {
    const { user_id } = await this.self();
    return asTyped(text.replace(new RegExp(`<@${user_id}(\\|[^>]*)?> ?`, "g"), "")).trim();
  }

  async earlier(
    { thread, sender, isPrivate }: Pick<Message, "thread" | "sender" | "isPrivate">,
    ts: string,
    extent: "all" | "new",
  ): ReturnType<Message["earlier"]> {
    if (!thread.id || thread.id === ts || (isPrivate && extent === "new")) return [];
    const { user_id: agent } = await this.self();
    const before = (await this.#read(thread, { latest: ts })).filter((posted) => posted.ts < ts);
    const calls = ({ text, user }: SlackMessage): boolean => user !== agent && !!text?.includes(`<@${agent}`);
    const last = extent === "new" ? before.findLastIndex((each) => each.user === sender && calls(each)) : -1;
    const names = new Map<string | undefined, string>([
      [agent, "you"],
      [sender, "the user"],
    ]);
    // Until somebody else calls on the agent, its messages are the ones that this session has written.
    let isOwn = last >= 0;
    return before.slice(last + 1).flatMap((posted) => {
      isOwn &&= !calls(posted);
      const { user, bot_id = "unknown" } = posted;
      const text = wordsOf(posted);
      if (!text || (isOwn && user === agent)) return [];
      return { from: names.get(user) ?? `@${user ?? bot_id}`, text: asTyped(text) };
    });
  }

  async posted(thread: Thread): Promise<Posted[]> {
    const { user_id: agent } = await this.self();
    const messages = await this.#read(thread, { include_all_metadata: true });
    return messages.map(({ ts, user, metadata, files }) =>
      user === agent
        ? { id: ts, key: metadata?.event_payload?.key, file: files?.[0] }
        : { id: ts, key: `${thread.conversation}:${ts}` },
    );
  }

  async message({ conversation, id }: Thread, ts: string): Promise<SlackMessage | undefined> {
    const query = { channel: conversation, ts: id ?? ts, oldest: ts, latest: ts, inclusive: true };
    try {
      const { messages } = await this.api.call<{ messages: SlackMessage[] }>("conversations.replies", query);
      return messages.find((posted) => posted.ts === ts);
    } catch (error) {
      if (!isRefusal(error, GONE)) throw error;
    }
  }

  /** The oldest first. */
  async #read({ conversation, id }: Thread, options: object): Promise<SlackMessage[]> {
    type Page = { messages: SlackMessage[]; response_metadata?: { next_cursor?: string } };
    // Each page may begin with the thread's first message.
    const byTime = new Map<string, SlackMessage>();
    let cursor: string | undefined;
    do {
      const query = { channel: conversation, ts: id, limit: PAGE_SIZE, cursor, ...options };
      const page = await this.api.call<Page>(id ? "conversations.replies" : "conversations.history", query);
      for (const posted of page.messages) byTime.set(posted.ts, posted);
      cursor = page.response_metadata?.next_cursor;
    } while (cursor && (id || byTime.size < MAX_HISTORY));
    return [...byTime.values()].sort((a, b) => (a.ts < b.ts ? -1 : 1));
  }
}
