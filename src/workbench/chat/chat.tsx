// The chat, which is the same in the Workbench and at `/` of `ab serve`.
import { type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import { navigate, onNavigate, useParameter } from "../ui/address.tsx";
import { Button } from "../ui/controls/button.tsx";
import { Modal } from "../ui/overlay/dialog.tsx";
import { useIsNarrow } from "../ui/screen.ts";
import { Badge, Dot, Notice } from "../ui/status.tsx";
import { Account } from "./account/account.tsx";
import { claimDrafts } from "./composer/drafts.ts";
import { ChatContext, type ChatEnvironment, hrefOf } from "./context.ts";
import { useFreshness, useReply } from "./hooks.ts";
import { Runs } from "./list/runs.tsx";
import { Sidebar } from "./list/sidebar.tsx";
import { Session } from "./session.tsx";

const GONE = "That chat has been deleted, or is somebody else's.";

const VIEWS = new Map<string | undefined, string>([
  ["account", "Your account"],
  ["runs", "Runs"],
]);

interface ChatProps extends ChatEnvironment {
  /** Goes at the end of the title bar. */
  actions?: ReactNode;
  /** Goes under the title bar. */
  notice?: ReactNode;
  /** Goes under the list of chats. */
  footer?: ReactNode;
}

export function Chat({
  link,
  fileHeaders,
  traceHref,
  callsHref,
  actions,
  notice,
  footer,
}: ChatProps): ReactNode {
  const environment = useMemo(
    () => ({ link, fileHeaders, traceHref, callsHref }),
    [link, fileHeaders, traceHref, callsHref],
  );
  const sessionId = useParameter("session");
  const view = useParameter("view");
  const chosen = useParameter("agent");
  // Whatever keeps the chats from being listed also shows when a message is sent.
  const { data: list, reload } = useReply(link, "session-list", {});
  const runs = useReply(link, "run-list", list?.hasTriggers && {});
  useFreshness(link.socket, reload);
  useFreshness(link.socket, runs.reload);
  useEffect(() => list && claimDrafts(list.user), [list]);

  // On a narrow screen the list covers the conversation, until one is chosen.
  const isNarrow = useIsNarrow();
  const [isListing, setListing] = useState(false);
  const [isGone, setGone] = useState(false);
  useEffect(
    () =>
      onNavigate(() => {
        setListing(false);
        setGone(false);
      }),
    [],
  );
  const leave = useCallback(() => {
    navigate(hrefOf(), "replaceState");
    setGone(true);
  }, []);

  const { sessions = [], agents = [] } = list ?? {};
  const session = sessions.find(({ id }) => id === sessionId);
  const agent = agents.find(({ id }) => id === (session?.agent ?? chosen)) ?? list?.agent;
  const run = sessionId ? runs.data?.runs.find((each) => each.sessionId === sessionId) : undefined;
  const title = VIEWS.get(view) ?? (session?.title || run?.trigger || (sessionId ? "Chat" : "New chat"));
  const waitingRuns = runs.data?.runs.filter(({ status }) => status === "waiting").length ?? 0;
  const isNeeded =
    waitingRuns > 0 || sessions.some(({ id, activity }) => activity === "waiting" && id !== sessionId);
  const sidebar = { list, waitingRuns, footer, onChanged: reload };

  return (
    <ChatContext value={environment}>
      <div className="split chat">
        {agent && <title>{session?.title ? `${session.title} · ${agent.name}` : agent.name}</title>}
        {!isNarrow && <Sidebar {...sidebar} />}
        <section className="pane">
          <header className="bar">
            {isNarrow && (
              <span className="opener">
                <Button look="quiet" icon="list" label="Past chats" onClick={() => setListing(true)} />
                {isNeeded && <Dot tone="warn" label="Something waits for you" />}
              </span>
            )}
            <h1 className="clipped" dir="auto">
              {title}
            </h1>
            {session && agents.length > 1 && <Badge>{agent?.name}</Badge>}
            <span className="grow" />
            {actions}
          </header>
          {notice}
          <Notice tone="neutral">{isGone && GONE}</Notice>
          {view === "account" && <Account list={list} />}
          {view === "runs" && <Runs runs={runs.data?.runs} error={runs.error} />}
          {!VIEWS.has(view) && <Session sessionId={sessionId} agent={agent} agents={agents} onGone={leave} />}
        </section>
        {isNarrow && isListing && (
          <Modal label="Past chats" className="sheet" onClose={() => setListing(false)}>
            <Sidebar {...sidebar} onClose={() => setListing(false)} />
          </Modal>
        )}
      </div>
    </ChatContext>
  );
}
