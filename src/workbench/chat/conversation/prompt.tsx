import { type ReactNode, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { downloadPath } from "../../../wire/files.ts";
import type { Payloads } from "../../../wire/serving/socket.ts";
import { Button } from "../../ui/controls/button.tsx";
import { reachableIfScrolling } from "../../ui/screen.ts";
import { messageKeys } from "../composer/keys.ts";
import { FileCard } from "../files/file-card.tsx";

interface PromptProps {
  sessionId: string;
  prompt: Payloads["turn.started"];
  /** Goes under it. */
  note?: string;
  onEdit?(text: string): void;
}

/** Something that the user said. */
export function Prompt({
  sessionId,
  prompt: { content, attachments },
  note,
  onEdit,
}: PromptProps): ReactNode {
  const [isEditing, setEditing] = useState(false);
  const editButton = useRef<HTMLButtonElement>(null);
  function cancel(): void {
    flushSync(() => setEditing(false));
    editButton.current?.focus();
  }
  function send(text: string): void {
    setEditing(false);
    onEdit?.(text);
  }
  return (
    <div className="said">
      {attachments && (
        <div className="files">
          {attachments.map((file) => (
            <FileCard key={file.path} file={file} url={downloadPath(sessionId, file)} />
          ))}
        </div>
      )}
      {isEditing ? (
        <Editor content={content} canSend={onEdit !== undefined} onSend={send} onCancel={cancel} />
      ) : (
        <div className="row">
          {onEdit && (
            <Button ref={editButton} look="quiet" icon="edit" label="Edit" onClick={() => setEditing(true)} />
          )}
          {content && (
            <p className="prompt" dir="auto" ref={reachableIfScrolling}>
              {content}
            </p>
          )}
        </div>
      )}
      {note && <p className="muted small">{note}</p>}
    </div>
  );
}

interface EditorProps {
  content: string;
  canSend: boolean;
  onSend(text: string): void;
  onCancel(): void;
}

function focusAtEnd(box: HTMLTextAreaElement | null): void {
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
}

function Editor({ content, canSend, onSend, onCancel }: EditorProps): ReactNode {
  const [text, setText] = useState(content);
  const isReady = canSend && text.trim() !== "";
  const send = (): unknown => isReady && onSend(text);
  return (
    <div className="editor stack">
      <textarea
        ref={focusAtEnd}
        aria-label="New wording"
        dir="auto"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={messageKeys(send, onCancel)}
      />
      <div className="row wrap end">
        <p className="muted small">This replaces all that follows. What tools have done stays done.</p>
        <div className="row">
          <Button onClick={onCancel}>Cancel</Button>
          <Button look="primary" disabled={!isReady} onClick={send}>
            Ask again
          </Button>
        </div>
      </div>
    </div>
  );
}
