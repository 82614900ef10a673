// The one card that asks the user for something: an approval, an App's consent, or an answer.
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { GuardedButton } from "./controls/guarded-button.tsx";
import { focusHome } from "./screen.ts";

interface CardProps {
  label: string;
  className?: string;
  children: ReactNode;
}

const isTyping = (element: Element | null): boolean =>
  element instanceof HTMLIFrameElement ||
  Boolean(element?.matches("input, textarea") && Reflect.get(element, "value"));

/**
 * Give each request a `key` of its own. The card takes the focus, unless the user is typing, and hands it back as it
 * goes. No button gets it, so a key that was meant for something else approves nothing.
 */
export function Card({ label, className = "", children }: CardProps): ReactNode {
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const element = card.current as HTMLElement;
    const previous = document.activeElement as HTMLElement | null;
    const first = element.querySelector<HTMLElement>("[data-first]") ?? element;
    if (!isTyping(previous)) first.focus({ preventScroll: true });
    return () => {
      const { activeElement, body } = document;
      if (activeElement === body || element.contains(activeElement)) focusHome(previous);
    };
  }, []);
  return (
    <section ref={card} className={`question stack ${className}`} aria-label={label} tabIndex={-1}>
      {children}
    </section>
  );
}

interface ChoicesProps<Value> {
  /** Each is a button's text and its answer. The first stands out. */
  choices: [string, Value][];
  onChoose(value: Value): void;
}

export function Choices<Value>({ choices, onChoose }: ChoicesProps<Value>): ReactNode {
  return (
    <div className="row wrap">
      {choices.map(([text, value], place) => (
        <GuardedButton key={text} look={place === 0 ? "primary" : "plain"} onClick={() => onChoose(value)}>
          {text}
        </GuardedButton>
      ))}
    </div>
  );
}
