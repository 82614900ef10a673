import { type ReactNode, useState } from "react";
import type { SessionListing } from "../../../wire/serving/socket.ts";
import { Link, navigate } from "../../ui/address.tsx";
import { Button } from "../../ui/controls/button.tsx";
import { Confirm } from "../../ui/overlay/confirm.tsx";
import { Dialog } from "../../ui/overlay/dialog.tsx";
import { Menu } from "../../ui/overlay/menu.tsx";
import { focusHome } from "../../ui/screen.ts";
import { Dot, Notice } from "../../ui/status.tsx";
import { useAction } from "../../ui/use-action.ts";
import { setDraft } from "../composer/drafts.ts";
import { hrefOf, useChat } from "../context.ts";

interface ChatRowProps {
  session: SessionListing;
  isCurrent: boolean;
  /** Goes under the title. */
  detail?: string;
  onChanged(): void;
}

export function ChatRow({ session, isCurrent, detail, onChanged }: ChatRowProps): ReactNode {
  const { id: sessionId, title, activity } = session;
  const { socket } = useChat().link;
  const [asking, setAsking] = useState<"rename" | "delete">();
  const close = (): void => setAsking(undefined);

  async function remove(): Promise<void> {
    await socket.request("session-delete", { sessionId });
    if (isCurrent) navigate(hrefOf(), "replaceState");
    setDraft(sessionId);
    // The dialog would give the focus back to a row that is gone.
    requestAnimationFrame(() => focusHome());
    onChanged();
  }

  return (
    <li className="chat-row">
      <Link className="item" href={hrefOf({ session: sessionId })} isCurrent={isCurrent} title={title}>
        <span className="grow">
          <span className="clipped" dir="auto">
            {title}
          </span>
          {detail && <span className="clipped muted small">{detail}</span>}
        </span>
        {activity === "waiting" && <Dot tone="warn" label="Needs you" />}
        {activity === "running" && <Dot tone="busy" label="Working" />}
      </Link>
      <Menu label="Options">
        <Button look="quiet" icon="edit" onClick={() => setAsking("rename")}>
          Rename
        </Button>
        <Button look="quiet" icon="trash" onClick={() => setAsking("delete")}>
          Delete
        </Button>
      </Menu>
      {asking === "rename" && (
        <Rename
          title={title}
          onRename={(title) => socket.request("session-rename", { sessionId, title }).then(onChanged)}
          onClose={close}
        />
      )}
      {asking === "delete" && (
        <Confirm label="Delete this chat?" verb="Delete" onConfirm={remove} onClose={close}>
          <p>
            <strong>{title}</strong> is deleted for good. What the agent remembers about you stays.
          </p>
        </Confirm>
      )}
    </li>
  );
}

interface RenameProps {
  title: string;
  onRename(title: string): Promise<unknown>;
  onClose(): void;
}

function Rename({ title, onRename, onClose }: RenameProps): ReactNode {
  const [text, setText] = useState(title);
  const action = useAction();
  return (
    <Dialog label="Rename this chat" onClose={onClose}>
      <form className="scroll stack" action={() => action.run(() => onRename(text).then(onClose))}>
        <input
          aria-label="Title"
          dir="auto"
          data-first
          maxLength={200}
          value={text}
          onChange={(event) => setText(event.target.value)}
          onFocus={(event) => event.target.select()}
        />
        <Notice>{action.error}</Notice>
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button look="primary" type="submit" disabled={!text.trim()}>
            Save
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
