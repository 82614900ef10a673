import { type ReactNode, use } from "react";
import { ProjectContext } from "../client/project.ts";
import { Link } from "../ui/address.tsx";
import { Notice } from "../ui/status.tsx";

const CONSEQUENCES = {
  stale: "The folder has errors, so its last good build is still the one that runs.",
  missing: "The folder has errors, so there is nothing to run yet.",
};

/** What holds on every page: that the server is offline, or that what runs is not what is on disk. */
export function ProjectNotice(): ReactNode {
  const { link, status } = use(ProjectContext);
  if (link === "away") {
    return <Notice tone="warn">The dev server is offline. This page reconnects when it is back.</Notice>;
  }
  if (status?.source.state !== "invalid" || status.artifact.state === "active") return null;
  return (
    <Notice tone="warn">
      {CONSEQUENCES[status.artifact.state]} <Link href="/problems">See the problems</Link>
    </Notice>
  );
}
