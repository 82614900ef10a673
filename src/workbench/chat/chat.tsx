// The chat, which is the same in the Workbench and at `/` of `ab serve`.

import { type ReactNode, useEffect, useState } from "react";
import type { SessionRecord } from "../../wire/events.ts";
import { Link, navigate, onNavigate, useParameter } from "../ui/address.tsx";
import { Button } from "../ui/button.tsx";
import { formatWhen } from "../ui/format.ts";
import { Empty, Notice } from "../ui/status.tsx";
import { Windowed } from "../ui/windowed.tsx";
import { Composer } from "./composer.tsx";
import { Conversation } from "./conversation.tsx";
import { type ChatLink, useSessionList, useTranscript } from "./hooks.ts";
import { RunList, useRuns } from "./runs.tsx";

interface ChatProps {
  link: ChatLink;
  /** Goes at the end of the title bar. */
  actions?: ReactNode;
  /** Goes under the title bar. */
  notice?: ReactNode;
  traceHref?(requestId: string): string;
}

const hrefOf = (session: string): string => `?${new URLSearchParams({ session })}`;

export function Chat({ link, actions, notice, traceHref }: ChatProps): ReactNode {
  const { socket, state } = link;
  const sessionId = useParameter("session");
  const list = useSessionList(link);
  const runs = useRuns(link, list?.hasTriggers);
  const { transcript, error } = useTranscript(link, sessionId);
  // On a narrow screen the list covers the conversation, until one is chosen.
  const [isListing, setListing] = useState(false);
  useEffect(() => onNavigate(() => setListing(false)), []);

  const sessions = list?.sessions.filter(({ title }) => title) ?? [];
  const agent = list?.agent;
  const lastTurn = transcript.turns.at(-1);

  async function send(content: string): Promise<void> {
    const id = sessionId ?? (await socket.request("session-create", {})).sessionId;
    if (!sessionId) navigate(hrefOf(id), "replaceState");
    await socket.request("session-message", { sessionId: id, content });
  }

  const listButton = (
    <span className="narrow-only">
      <Button
        look="quiet"
        icon={isListing ? "close" : "list"}
        label="Past chats"
        aria-expanded={isListing}
        onClick={() => setListing(!isListing)}
      />
    </span>
  );
  return (
    <div className="split chat" data-listing={isListing}>
      {agent && <title>{agent.name}</title>}
      <aside className="pane side">
        <header className="bar">
          {listButton}
          <h2 className="grow">Chats</h2>
          <Button icon="plus" onClick={() => navigate(location.pathname)}>
            New chat
          </Button>
        </header>
        <SessionList sessions={sessions} current={sessionId} />
        <RunList runs={runs} current={sessionId} hrefOf={hrefOf} />
      </aside>
      <section className="pane">
        <header className="bar">
          {listButton}
          <h1 className="grow clipped">{transcript.turns[0]?.prompt.slice(0, 200) ?? "New chat"}</h1>
          {actions}
        </header>
        {notice}
        <Notice>{error}</Notice>
        {sessionId ? (
          <Conversation key={sessionId} transcript={transcript} socket={socket} traceHref={traceHref} />
        ) : (
          <Empty icon="chat" title={agent?.name ?? "Chat"}>
            <p>{agent?.description ?? "Send a message to begin."}</p>
          </Empty>
        )}
        <Composer
          isOnline={state === "online"}
          isRunning={lastTurn !== undefined && !lastTurn.end}
          send={send}
          stop={() => socket.request("session-interrupt", { sessionId: sessionId ?? "" })}
        />
      </section>
    </div>
  );
}

function SessionList({ sessions, current }: { sessions: SessionRecord[]; current?: string }): ReactNode {
  if (sessions.length === 0) return <p className="hint">Your chats are kept, and listed here.</p>;
  return (
    <Windowed label="Past chats" items={sessions} rowHeight={32} keyOf={({ id }) => id}>
      {({ id, title, updatedAt }) => (
        <Link className="item" href={hrefOf(id)} isCurrent={id === current}>
          <span className="grow clipped">{title}</span>
          <time className="muted small">{formatWhen(updatedAt)}</time>
        </Link>
      )}
    </Windowed>
  );
}
