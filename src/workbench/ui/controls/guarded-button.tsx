import { type ComponentProps, type ReactNode, useEffect, useState } from "react";
import { Button } from "./button.tsx";

/** Longer than a double tap, and shorter than it takes to read anything. */
const ARMING_MS = 500;

/**
 * For a button that appears where another has just been pressed. A press that was meant for that one does nothing
 * here: it comes too soon, even where the browser does not count it as the second of a double click.
 */
export function GuardedButton({ onClick, ...rest }: ComponentProps<typeof Button>): ReactNode {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmed(true), ARMING_MS);
    return () => clearTimeout(timer);
  }, []);
  return <Button {...rest} aria-disabled={!isArmed} onClick={(event) => isArmed && onClick?.(event)} />;
}
