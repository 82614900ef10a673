import type { ReactNode } from "react";
import { Button } from "../controls/button.tsx";
import { GuardedButton } from "../controls/guarded-button.tsx";
import { Notice } from "../status.tsx";
import { useAction } from "../use-action.ts";
import { Dialog } from "./dialog.tsx";

interface ConfirmProps {
  label: string;
  /** The text of the button that does it. */
  verb: string;
  onConfirm(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

/** Asks before something that cannot be undone. */
export function Confirm({ label, verb, onConfirm, onClose, children }: ConfirmProps): ReactNode {
  const action = useAction();
  return (
    <Dialog label={label} onClose={onClose}>
      <div className="scroll stack">
        {children}
        <Notice>{action.error}</Notice>
        <div className="row end">
          <Button data-first onClick={onClose}>
            Cancel
          </Button>
          <GuardedButton
            look="danger"
            disabled={action.isBusy}
            onClick={() => action.run(() => onConfirm().then(onClose))}
          >
            {verb}
          </GuardedButton>
        </div>
      </div>
    </Dialog>
  );
}
