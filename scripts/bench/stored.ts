// Fills a store directly, which is much quicker than talking it full.
import { join } from "node:path";
import { openStore, type StoreOptions } from "../../src/store/open.ts";
import { OPERATOR } from "../../src/store/types.ts";
import { NO_USAGE, textContent } from "../../src/wire/content.ts";
import type { DurableEvent, StoredEvent } from "../../src/wire/events.ts";

const TENANT = { bundle: "bench", user: OPERATOR };
const TOPICS = ["deploys", "invoices", "reviews", "发票", "holidays", "backups", "hiring"];

/** Gives the session's id. */
export async function storeSession(home: string, messages: number): Promise<string> {
  const store = await openStore({ home: join(home, ".ab") });
  const id = `ses_${messages}`;
  const answer = "That is a fair question, and here is a short answer to it. ".repeat(3);
  const events = Array.from({ length: messages / 2 }, (_, turn): DurableEvent[] => [
    { type: "turn.started", content: textContent(`What about item ${turn}?`) },
    { type: "assistant.message", content: [{ type: "text", text: answer }], usage: NO_USAGE },
    { type: "assistant.final", content: answer, usage: NO_USAGE },
  ]).flat();
  await store.sessions.create({ ...TENANT, id, title: "Long", createdAt: 0, updatedAt: 0 });
  await store.sessions.claim(id);
  const stamped = events.map((event, index) => ({
    ...event,
    sequence: index + 1,
    requestId: "r",
    timestamp: 0,
  }));
  await store.sessions.append(id, stamped, { release: true });
  await store.close();
  return id;
}

export async function storeMemories(home: string, count: number): Promise<void> {
  const store = await openStore({ home: join(home, ".ab") });
  const memories = Array.from({ length: count }, (_, index) => ({
    scope: "user" as const,
    key: `${index}`,
    content: `Project p${index % 5000} handles ${TOPICS[index % TOPICS.length]} with tool t${index % 997}.`,
  }));
  await store.memories.import(TENANT, memories);
  await store.close();
}

const USERS = 200;
const DAYS = 365;

/** A year in which each of 200 users calls two models every day, as far as `calls` reaches. */
export async function storeAccounts(
  options: StoreOptions,
  size: { calls: number; records: number },
): Promise<void> {
  const store = await openStore(options);
  const usage = { ...NO_USAGE, inputTokens: 9000, outputTokens: 300, costUsd: 0.03 };
  const call = {
    type: "model.called",
    purpose: "turn",
    bundleVersion: "1",
    outcome: "answered",
    usage,
  } as const;
  const tool = { kind: "tool", name: "grep", decision: "allowed", decidedBy: "policy" } as const;
  const writes = Math.min(size.calls, USERS * DAYS);
  const shareOf = (total: number, write: number): number =>
    Math.floor((total * (write + 1)) / writes) - Math.floor((total * write) / writes);

  function write(index: number): Promise<void> {
    const time = Date.now() - Math.round((1 - index / writes) * DAYS * 86_400_000);
    const calls = Array.from(
      { length: shareOf(size.calls, index) },
      (_, sequence): StoredEvent => ({
        ...call,
        model: `anthropic/model-${sequence % 2}`,
        sequence,
        requestId: "r",
        timestamp: time,
      }),
    );
    const records = Array(shareOf(size.records, index)).fill({
      ...tool,
      time,
      details: { args: { pattern: "invoice" } },
    });
    return store.sessions.account(
      { ...TENANT, user: `user-${index % USERS}`, session: `ses_${index}` },
      calls,
      records,
    );
  }

  for (let first = 0; first < writes; first += USERS) {
    await Promise.all(
      Array.from({ length: Math.min(USERS, writes - first) }, (_, index) => write(first + index)),
    );
  }
  await store.close();
}
