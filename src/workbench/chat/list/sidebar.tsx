import { memo, type ReactNode } from "react";
import type { Payloads } from "../../../wire/serving/socket.ts";
import { Link, navigate, useParameter } from "../../ui/address.tsx";
import { Button } from "../../ui/controls/button.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Badge } from "../../ui/status.tsx";
import { hrefOf } from "../context.ts";
import { ChatList } from "./chat-list.tsx";

interface SidebarProps {
  list?: Payloads["session.list"];
  waitingRuns: number;
  footer?: ReactNode;
  onChanged(): void;
  /** Present where it covers the page. */
  onClose?(): void;
}

export const Sidebar = memo(function Sidebar({
  list,
  waitingRuns,
  footer,
  onChanged,
  onClose,
}: SidebarProps): ReactNode {
  const view = useParameter("view");
  return (
    <nav className="pane sidebar" aria-label="Chats">
      <div className="row">
        <Button icon="plus" onClick={() => navigate(hrefOf())}>
          New chat
        </Button>
        {onClose && <Button look="quiet" icon="close" label="Close" onClick={onClose} />}
      </div>
      <ChatList list={list} current={useParameter("session")} onChanged={onChanged} />
      <div className="places">
        {list?.hasTriggers && (
          <Link className="item" href={hrefOf({ view: "runs" })} isCurrent={view === "runs"}>
            <Icon name="clock" />
            <span className="grow">Runs</span>
            {waitingRuns > 0 && <Badge tone="warn">{waitingRuns} waiting</Badge>}
          </Link>
        )}
        <Link className="item" href={hrefOf({ view: "account" })} isCurrent={view === "account"}>
          <Icon name="user" />
          Your account
        </Link>
        {footer}
      </div>
    </nav>
  );
});
