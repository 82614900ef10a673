import type { ComponentType } from "react";
import { BundlePage } from "../bundle/page.tsx";
import { CallsPage } from "../calls/page.tsx";
import { EvalsPage } from "../evals/page.tsx";
import { ProtocolPage } from "../protocol/page.tsx";
import { SessionsPage } from "../sessions/page.tsx";
import { TracePage } from "../trace/page.tsx";
import type { IconName } from "../ui/icon.tsx";
import { ChatPage } from "./chat-page.tsx";
import { LogsPage } from "./logs-page.tsx";
import { MissingPage } from "./missing-page.tsx";
import { ProblemsPage } from "./problems-page.tsx";

export interface Page {
  path: string;
  title: string;
  icon: IconName;
  View: ComponentType;
}

/** It also has the addresses under `/routes/`. */
const BUNDLE: Page = { path: "/", title: "Bundle", icon: "bundle", View: BundlePage };

export const MAIN_PAGES: Page[] = [
  BUNDLE,
  { path: "/chat", title: "Chat", icon: "chat", View: ChatPage },
  { path: "/sessions", title: "Sessions", icon: "terminal", View: SessionsPage },
  { path: "/trace", title: "Trace", icon: "trace", View: TracePage },
  { path: "/calls", title: "Model calls", icon: "search", View: CallsPage },
  { path: "/evals", title: "Evals", icon: "check", View: EvalsPage },
  { path: "/problems", title: "Problems", icon: "alert", View: ProblemsPage },
];

export const ADVANCED_PAGES: Page[] = [
  { path: "/advanced/protocol", title: "Protocol", icon: "plug", View: ProtocolPage },
  { path: "/advanced/logs", title: "Raw logs", icon: "list", View: LogsPage },
];

const MISSING: Page = { path: "", title: "Not found", icon: "alert", View: MissingPage };

export const pageAt = (pathname: string): Page =>
  [...MAIN_PAGES, ...ADVANCED_PAGES].find(({ path }) => path === pathname) ??
  (pathname.startsWith("/routes") ? BUNDLE : MISSING);
