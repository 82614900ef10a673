import { type KeyboardEvent, type ReactNode, useEffect, useState } from "react";
import type { Payloads, SessionListing } from "../../../wire/serving/socket.ts";
import { Button } from "../../ui/controls/button.tsx";
import { Search } from "../../ui/controls/search.tsx";
import { Notice } from "../../ui/status.tsx";
import { useChat } from "../context.ts";
import { useReply } from "../hooks.ts";
import { ChatRow } from "./chat-row.tsx";

const PAGE_OF_CHATS = 60;
const TYPING_MS = 200;

/** Each heading, and how many days back its chats reach. */
const AGES: [string, number][] = [
  ["Today", 0],
  ["Yesterday", 1],
  ["Past week", 7],
  ["Past month", 30],
];

function groupOf({ activity, updatedAt }: SessionListing): string {
  if (activity === "waiting") return "Waiting for you";
  const age = AGES.find(([, days]) => updatedAt >= new Date().setHours(-24 * days, 0, 0, 0));
  return age?.[0] ?? "Earlier";
}

function moveFocus(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const links: EventTarget[] = [...event.currentTarget.querySelectorAll("a")];
  const place = links.indexOf(event.target);
  if (!step || place < 0) return;
  event.preventDefault();
  (links[place + step] as HTMLElement | undefined)?.focus();
}

function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return text && settled;
}

interface ChatListProps {
  list?: Payloads["session.list"];
  current?: string;
  onChanged(): void;
}

export function ChatList({ list, current, onChanged }: ChatListProps): ReactNode {
  const [typed, setTyped] = useState("");
  const [shown, setShown] = useState(PAGE_OF_CHATS);
  const query = useSettled(typed.trim().slice(0, 200));
  const found = useReply(useChat().link, "session-search", query ? { query } : undefined);
  const excerpts =
    found.data && new Map(found.data.matches.map(({ sessionId, excerpt }) => [sessionId, excerpt]));

  const { sessions = [], agents = [] } = list ?? {};
  const otherAgents = agents.slice(1);
  const listed = sessions
    .filter(({ id, title }) => title && (excerpts?.has(id) ?? true))
    .sort((a, b) => Number(b.activity === "waiting") - Number(a.activity === "waiting"));
  const detailOf = ({ id, agent }: SessionListing): string | undefined =>
    excerpts?.get(id) ?? otherAgents.find((each) => each.id === agent)?.name;
  const rows = listed.slice(0, shown);

  return (
    <>
      <Search label="Search chats" value={typed} onChange={setTyped} />
      <div className="chat-list">
        <Notice>{found.error}</Notice>
        {list && listed.length === 0 && (
          <p className="hint">
            {excerpts ? "No chat has those words." : "Your chats are kept, and listed here."}
          </p>
        )}
        {/* One list, so that a row which moves under another heading keeps its open dialog. */}
        <ul onKeyDown={moveFocus}>
          {rows.flatMap((session, place) => {
            const group = groupOf(session);
            const previous = rows[place - 1];
            return [
              (!previous || groupOf(previous) !== group) && (
                <li key={group}>
                  <h2 className="chat-group">{group}</h2>
                </li>
              ),
              <ChatRow
                key={session.id}
                session={session}
                isCurrent={session.id === current}
                detail={detailOf(session)}
                onChanged={onChanged}
              />,
            ];
          })}
        </ul>
        {listed.length > shown && (
          <Button look="quiet" onClick={() => setShown(shown + PAGE_OF_CHATS)}>
            Show more
          </Button>
        )}
      </div>
    </>
  );
}
