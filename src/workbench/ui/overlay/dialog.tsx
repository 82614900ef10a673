import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Button } from "../controls/button.tsx";

interface ModalProps {
  label: string;
  className?: string;
  onClose(): void;
  children: ReactNode;
}

/** Covers the page while it is mounted. The browser keeps the focus inside, and gives it back afterwards. */
export function Modal({ label, className, onClose, children }: ModalProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("[data-first]")?.focus();
    return () => element?.close();
  }, []);
  const closeIfOwn = ({ target }: { target: EventTarget }): unknown => target === dialog.current && onClose();
  return (
    <dialog
      ref={dialog}
      className={className}
      aria-label={label}
      onClose={closeIfOwn}
      // The second half of the double click that opened it lands on the backdrop.
      onMouseDown={(event) => event.detail < 2 && closeIfOwn(event)}
    >
      {children}
    </dialog>
  );
}

export function Dialog({ actions, children, ...modal }: ModalProps & { actions?: ReactNode }): ReactNode {
  return (
    <Modal {...modal}>
      <div className="bar">
        <h2 className="grow clipped">{modal.label}</h2>
        {actions}
        <Button look="quiet" icon="close" label="Close" onClick={modal.onClose} />
      </div>
      {children}
    </Modal>
  );
}
