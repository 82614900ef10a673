import type { ComponentProps, ReactNode } from "react";
import { Icon, type IconName } from "../icon.tsx";

interface ButtonProps extends ComponentProps<"button"> {
  look?: "plain" | "primary" | "quiet" | "danger";
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
}

/** A double click presses it once. Its second half would do the thing twice, or press what has taken its place. */
export function Button({ look = "plain", icon, label, children, onClick, ...rest }: ButtonProps): ReactNode {
  const className = `button ${look}${children ? "" : " square"}`;
  return (
    <button
      type="button"
      className={className}
      aria-label={label}
      title={label}
      onClick={(event) => (event.detail > 1 ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
