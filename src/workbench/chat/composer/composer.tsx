import { type ClipboardEvent, type ReactNode, useEffect } from "react";
import { describeError } from "../../../wire/failure.ts";
import { Button } from "../../ui/controls/button.tsx";
import { GuardedButton } from "../../ui/controls/guarded-button.tsx";
import { focusHome } from "../../ui/screen.ts";
import { Notice } from "../../ui/status.tsx";
import { useChat } from "../context.ts";
import { isRunning } from "../transcript.ts";
import { AttachButton, Attachments } from "./attachments.tsx";
import { changeDraft, useDraft } from "./drafts.ts";
import { messageKeys } from "./keys.ts";
import { acknowledge, attach, type Destination, hasArrived, sendDraft } from "./sending.ts";

export function Composer({ to, isLive }: { to: Destination; isLive?: boolean }): ReactNode {
  const chat = useChat();
  const { key, transcript } = to;
  const draft = useDraft(key);
  useEffect(focusHome, [key]);
  useEffect(() => {
    if (draft.sent && hasArrived(transcript, draft.sent)) acknowledge(key);
  }, [key, transcript, draft.sent]);

  const isOnline = chat.link.state === "online";
  const isSteering = isRunning(transcript);
  const isFilled = draft.text.trim() !== "" || draft.files.length > 0;
  // Whether a message arrived before the line dropped is known only once the chat has caught up.
  const canSend = isOnline && isFilled && !draft.isSending && (!draft.sent || isLive);

  function send(): void {
    if (canSend) void sendDraft(chat, to);
    focusHome();
  }

  function stop(): void {
    if (!isSteering) return;
    chat.link.socket
      .request("session-interrupt", { sessionId: key })
      .catch((error) =>
        changeDraft(key, { error: `The answer may not have stopped. ${describeError(error)}` }),
      );
    focusHome();
  }

  function onPaste(event: ClipboardEvent): void {
    const { files, types } = event.clipboardData;
    // Cells from a spreadsheet come with a picture of themselves.
    const isRichText = types.includes("text/plain") && types.includes("text/html");
    if (files.length === 0 || isRichText) return;
    event.preventDefault();
    attach(key, [...files]);
  }

  return (
    <div className="chat-column stack">
      <Notice>{draft.error}</Notice>
      <div className="composer">
        <Attachments draftKey={key} draft={draft} />
        <AttachButton draftKey={key} />
        <textarea
          aria-label="Message"
          placeholder={isSteering ? "Add to this turn" : "Write a message"}
          dir="auto"
          rows={1}
          data-home
          value={draft.text}
          onChange={(event) => changeDraft(key, { text: event.target.value })}
          onKeyDown={messageKeys(send, stop)}
          onPaste={onPaste}
        />
        {/* The key restarts its click guard each time that it takes Send's place. */}
        {isSteering && (
          <GuardedButton key={`${isFilled}`} icon="stop" label="Stop" disabled={!isOnline} onClick={stop} />
        )}
        {(isFilled || !isSteering) && (
          <Button look="primary" icon="send" label="Send" disabled={!canSend} onClick={send} />
        )}
      </div>
    </div>
  );
}
