import { type KeyboardEvent, type ReactNode, useState } from "react";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/status.tsx";
import { useAction } from "../ui/use-action.ts";

interface ComposerProps {
  isOnline: boolean;
  isRunning: boolean;
  send(text: string): Promise<unknown>;
  stop(): Promise<unknown>;
}

export function Composer({ isOnline, isRunning, send, stop }: ComposerProps): ReactNode {
  const [text, setText] = useState("");
  const action = useAction();
  const canSend = isOnline && !isRunning && !action.isBusy && text.trim() !== "";

  function submit(): void {
    if (!canSend) return;
    action.run(async () => {
      await send(text);
      // Only now, so that a message that is refused is not lost. Nor is what has been typed since.
      setText((current) => (current.startsWith(text) ? current.slice(text.length) : current));
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    // An input method uses both keys to choose among its candidates.
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Escape" && isRunning) action.run(stop);
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit();
  }

  return (
    <div className="chat-column stack">
      <Notice>{action.error}</Notice>
      <div className="composer">
        <textarea
          aria-label="Message"
          data-home
          placeholder="Write a message"
          rows={1}
          // biome-ignore lint/a11y/noAutofocus: writing a message is what the page is for
          autoFocus
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={onKeyDown}
        />
        {isRunning ? (
          <Button icon="stop" label="Stop" disabled={!isOnline} onClick={() => action.run(stop)} />
        ) : (
          <Button look="primary" icon="send" label="Send" disabled={!canSend} onClick={submit} />
        )}
      </div>
    </div>
  );
}
