// The address bar is the pages' state: what is on show can be reloaded, and linked to. Going to a thing adds to the
// history, and changing how it is shown (a filter, a tab, an open row) replaces the address.
import { type ComponentProps, type MouseEvent, type ReactNode, useMemo, useSyncExternalStore } from "react";

export function onNavigate(listener: () => void): () => void {
  addEventListener("popstate", listener);
  return () => removeEventListener("popstate", listener);
}

export function useAddress(): URL {
  const href = useSyncExternalStore(onNavigate, () => location.href);
  return useMemo(() => new URL(href), [href]);
}

export const useParameter = (name: string): string | undefined =>
  useAddress().searchParams.get(name) ?? undefined;

export function navigate(href: string, how: "pushState" | "replaceState" = "pushState"): void {
  history[how](null, "", href);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** State that says how a page is shown. The address leaves out `usual`, which also stands for what is not `allowed`. */
export function useView<Value extends string = string>(
  name: string,
  usual: NoInfer<Value>,
  allowed?: readonly Value[],
): [Value, (value: Value) => void] {
  const given = useParameter(name) as Value | undefined;
  function change(value: Value): void {
    const address = new URL(location.href);
    if (value === usual) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
    navigate(address.href, "replaceState");
  }
  return [given === undefined || allowed?.includes(given) === false ? usual : given, change];
}

interface LinkProps extends ComponentProps<"a"> {
  href: string;
  isCurrent?: boolean;
}

export function Link({ href, isCurrent, ...rest }: LinkProps): ReactNode {
  function open(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(href);
  }
  return <a href={href} aria-current={isCurrent ? "page" : undefined} onClick={open} {...rest} />;
}
