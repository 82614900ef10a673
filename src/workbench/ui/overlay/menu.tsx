import { type ReactNode, useId, useRef } from "react";
import { Button } from "../controls/button.tsx";

/** A button that opens a few others beside it. The browser closes it on Escape, or on a click elsewhere. */
export function Menu({ label, children }: { label: string; children: ReactNode }): ReactNode {
  const id = useId();
  const opener = useRef<HTMLButtonElement>(null);

  function place({ style }: HTMLElement): void {
    const { top, bottom, right } = (opener.current as HTMLElement).getBoundingClientRect();
    const opensUp = bottom > innerHeight * 0.7;
    style.left = `${right}px`;
    style.top = `${opensUp ? top : bottom}px`;
    style.translate = `-100% ${opensUp ? "-100%" : 0}`;
  }
  return (
    <>
      <Button ref={opener} look="quiet" icon="more" label={label} popoverTarget={id} />
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: the buttons inside click for a key too */}
      <fieldset
        id={id}
        className="menu"
        popover="auto"
        aria-label={label}
        onBeforeToggle={({ currentTarget }) => place(currentTarget)}
        onClick={({ currentTarget }) => currentTarget.hidePopover()}
      >
        {children}
      </fieldset>
    </>
  );
}
