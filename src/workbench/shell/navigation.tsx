import { type ReactNode, use } from "react";
import { type Project, ProjectContext } from "../client/project.ts";
import { Link } from "../ui/address.tsx";
import { formatClock } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Badge, Dot, type Tone } from "../ui/status.tsx";
import { ThemeButton } from "../ui/theme.tsx";
import { ADVANCED_PAGES, MAIN_PAGES, type Page } from "./pages.ts";

export function Navigation({ current }: { current: Page }): ReactNode {
  const project = use(ProjectContext);
  const { diagnostics = [], state } = project.status?.source ?? {};
  const [tone, standing] = statusOf(project);
  const linkTo = (page: Page): ReactNode => (
    <Link key={page.path} className="item" href={page.path} isCurrent={page === current} title={page.title}>
      <Icon name={page.icon} />
      <span className="grow clipped">{page.title}</span>
      {page.path === "/problems" && diagnostics.length > 0 && (
        <Badge tone={state === "invalid" ? "bad" : "warn"}>{diagnostics.length}</Badge>
      )}
    </Link>
  );
  return (
    <nav className="pane navigation" aria-label="Pages">
      <header className="row">
        <span className="logo" />
        <strong className="clipped">Workbench</strong>
      </header>
      {MAIN_PAGES.map(linkTo)}
      <h2 className="clipped">Advanced</h2>
      {ADVANCED_PAGES.map(linkTo)}
      <footer className="row muted small">
        <Dot tone={tone} label={standing} />
        <span className="grow clipped" aria-hidden="true">
          {standing}
        </span>
        <ThemeButton />
      </footer>
    </nav>
  );
}

function statusOf({ link, status }: Project): [Tone, string] {
  if (link === "away") return ["bad", "Offline"];
  if (!status) return ["neutral", "Connecting"];
  const { state, activeEpoch } = status.artifact;
  if (status.build.state === "building") return ["busy", "Building"];
  if (!activeEpoch) return ["bad", "No build"];
  return state === "stale" ? ["warn", "Stale build"] : ["ok", `Built ${formatClock(activeEpoch.createdAt)}`];
}
