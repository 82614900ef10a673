import type { ComponentProps, ReactNode } from "react";
import { Icon, type IconName } from "./icon.tsx";

interface ButtonProps extends ComponentProps<"button"> {
  look?: "plain" | "primary" | "quiet" | "danger";
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
}

export function Button({ look = "plain", icon, label, children, ...rest }: ButtonProps): ReactNode {
  const className = `button ${look}${children ? "" : " square"}`;
  return (
    <button type="button" className={className} aria-label={label} title={label} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
