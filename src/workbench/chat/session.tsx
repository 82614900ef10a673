import { type ReactNode, useEffect } from "react";
import { triggerOf } from "../../wire/serving/runs.ts";
import type { AgentListing } from "../../wire/serving/socket.ts";
import { Notice } from "../ui/status.tsx";
import { Composer } from "./composer/composer.tsx";
import { NEW_CHAT } from "./composer/drafts.ts";
import { attach } from "./composer/sending.ts";
import { useChat } from "./context.ts";
import { Conversation } from "./conversation/conversation.tsx";
import { useDrop } from "./files/drop.ts";
import { useTranscript } from "./hooks.ts";
import { RunFooter } from "./list/runs.tsx";
import { isRunning } from "./transcript.ts";
import { Welcome } from "./welcome.tsx";

interface SessionProps {
  /** Absent for a new chat. */
  sessionId?: string;
  agent?: AgentListing;
  agents: AgentListing[];
  onGone(): void;
}

/** One chat, with the box to write in. */
export function Session({ sessionId, agent, agents, onGone }: SessionProps): ReactNode {
  const { link } = useChat();
  const { transcript, before, isLive, isGone, error, loadEarlier } = useTranscript(link, sessionId);
  const key = sessionId ?? NEW_CHAT;
  const isRun = triggerOf(transcript.user ?? "") !== undefined;
  const drop = useDrop(isRun ? undefined : (dropped) => attach(key, dropped));
  useEffect(() => {
    if (isGone) onGone();
  }, [isGone, onGone]);

  return (
    <div className={sessionId ? "pane session" : "pane session new"} {...drop}>
      <Notice>{error}</Notice>
      {sessionId ? (
        <Conversation
          key={sessionId}
          sessionId={sessionId}
          transcript={transcript}
          isReadOnly={isRun}
          loadEarlier={before === undefined ? undefined : loadEarlier}
        />
      ) : (
        <Welcome agent={agent} agents={agents} />
      )}
      {isRun ? (
        <RunFooter sessionId={key} isRunning={isRunning(transcript)} />
      ) : (
        <Composer to={{ key, agent: agent?.id, transcript }} isLive={isLive} />
      )}
    </div>
  );
}
