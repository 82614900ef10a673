// The SDK's client, with what `ab` offers a server.
import { Client, type VersionNegotiationMode } from "@modelcontextprotocol/client";
import { VERSION } from "../system/self.ts";
import type { LogLevel } from "../wire/log.ts";
import type { Calls } from "./calls.ts";
import type { Roots } from "./roots.ts";

const MAX_PAGES = 1000;

interface Handlers {
  roots?: Roots;
  answer: Calls["answer"];
  onListChanged?(): void;
  log(level: LogLevel, message: string): void;
}

export function createClient(
  mode: VersionNegotiationMode,
  { roots, answer, onListChanged, log }: Handlers,
): Client {
  const changed = onListChanged && { autoRefresh: false, debounceMs: 0, onChanged: onListChanged };
  const client = new Client(
    { name: "ab", version: VERSION },
    {
      capabilities: { elicitation: { form: {}, url: {} }, ...(roots && { roots: {} }) },
      versionNegotiation: { mode },
      listChanged: changed && { tools: changed, prompts: changed, resources: changed },
      listMaxPages: MAX_PAGES,
      logger: { warn: (message) => log("warn", String(message)) },
    },
  );
  client.setRequestHandler("elicitation/create", ({ params }) => answer(params));
  roots?.offerOn(client);
  client.setNotificationHandler("notifications/message", ({ params: { level, data } }) => {
    log("debug", `${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`);
  });
  return client;
}
