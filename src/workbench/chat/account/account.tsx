// What the server keeps about the user, apart from their chats.
import type { ReactNode } from "react";
import type { Payloads } from "../../../wire/serving/socket.ts";
import { formatWhen } from "../../ui/format.ts";
import { reachableIfScrolling } from "../../ui/screen.ts";
import { useChat } from "../context.ts";
import { useReply } from "../hooks.ts";
import { KeptList } from "./kept-list.tsx";
import { Spending } from "./spending.tsx";

export function Account({ list }: { list?: Payloads["session.list"] }): ReactNode {
  const { link } = useChat();
  const memories = useReply(link, "memory-list", {});
  const logins = useReply(link, "credential-list", {});
  const { agents = [] } = list ?? {};
  const nameOf = (id: string): string | undefined =>
    agents.length > 1 ? agents.find((agent) => agent.id === id)?.name : undefined;

  return (
    <div className="sheet-page" ref={reachableIfScrolling}>
      <div className="chat-column">
        <Spending />
        <KeptList
          title="Memories"
          about="What the agent remembers about you from chat to chat. Nobody else's chats can see it."
          verb="Forget"
          error={memories.error}
          items={memories.data?.memories.map(({ id, heading, content, agent, createdAt }) => ({
            id,
            text: content,
            detail: [heading, nameOf(agent), formatWhen(createdAt)].filter(Boolean).join(" · "),
          }))}
          onRemove={(memoryId) => link.socket.request("memory-forget", { memoryId }).then(memories.reload)}
        />
        <KeptList
          title="Logins"
          about="The logins and secrets that tools use for you. If you remove one, you are asked when it is next needed."
          verb="Remove"
          error={logins.error}
          items={logins.data?.credentials.map(({ id, server, name }) => ({
            id,
            text: server ?? "The agent's own tools",
            detail: name ? `The secret ${name}` : "A login",
          }))}
          onRemove={(credentialId) =>
            link.socket.request("credential-remove", { credentialId }).then(logins.reload)
          }
        />
      </div>
    </div>
  );
}
