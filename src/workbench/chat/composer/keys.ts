import type { KeyboardEvent } from "react";
import { isTouch } from "../../ui/screen.ts";

/** An input method uses Enter and Escape to choose among its candidates. Safari says so only by the key's code. */
const isComposing = ({ nativeEvent }: KeyboardEvent): boolean =>
  nativeEvent.isComposing || nativeEvent.keyCode === 229;

/** The keys of a box for a message. On a phone Enter makes a new line, since there is no Shift+Enter. */
export function messageKeys(onSend: () => void, onEscape: () => void): (event: KeyboardEvent) => void {
  return (event) => {
    if (isComposing(event)) return;
    if (event.key === "Escape") onEscape();
    const sends = event.metaKey || event.ctrlKey || !(event.shiftKey || isTouch());
    if (event.key !== "Enter" || !sends) return;
    event.preventDefault();
    onSend();
  };
}
