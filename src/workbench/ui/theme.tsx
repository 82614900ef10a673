// The pages follow the system's theme until the user picks the other one.
import { type ReactNode, useSyncExternalStore } from "react";
import { Button } from "./controls/button.tsx";

export type Theme = "light" | "dark";

const KEY = "ab-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");
const currentTheme = (): Theme => (localStorage.getItem(KEY) as Theme | null) ?? systemTheme();
const listeners = new Set<() => void>();

function apply(): void {
  document.documentElement.dataset.theme = currentTheme();
  for (const listener of listeners) listener();
}

apply();
prefersDark.addEventListener("change", apply);
addEventListener("storage", apply);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useTheme = (): Theme => useSyncExternalStore(subscribe, currentTheme);

export function ThemeButton(): ReactNode {
  const other = useTheme() === "dark" ? "light" : "dark";
  function choose(): void {
    if (other === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    apply();
  }
  return (
    <Button
      look="quiet"
      icon={other === "dark" ? "moon" : "sun"}
      label={`Use the ${other} theme`}
      onClick={choose}
    />
  );
}
