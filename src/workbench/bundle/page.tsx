// The bundle: its tree, beside the overview, a skill or a route.
import type { ReactNode } from "react";
import { routeIdAt } from "../../wire/dev/addresses.ts";
import type { BundleView } from "../../wire/dev/project.ts";
import type { RouteManifest } from "../../wire/dev/routes.ts";
import { useBuilt, useEpochId } from "../client/project.ts";
import { RouteWorkspace } from "../routes/workspace.tsx";
import { useAddress } from "../ui/address.tsx";
import { Empty, Notice } from "../ui/status.tsx";
import { Overview } from "./overview.tsx";
import { Skill } from "./skill.tsx";
import { Tree } from "./tree.tsx";

export function BundlePage(): ReactNode {
  const { pathname, searchParams } = useAddress();
  const epochId = useEpochId();
  const view = useBuilt<{ bundle: BundleView }>("/api/project/bundle");
  const listing = useBuilt<{ manifest: RouteManifest }>("/api/routes/manifest");
  const { bundle } = view.data ?? {};
  const { manifest } = listing.data ?? {};
  const routeId = routeIdAt(pathname);
  const skill = searchParams.get("skill") ?? undefined;

  if (!epochId) {
    return (
      <Empty icon="bundle" title="Nothing has been built yet">
        <p>Fix the problems and save. The bundle then appears here.</p>
      </Empty>
    );
  }
  return (
    <div className="split">
      <Tree routes={manifest?.routes} skills={bundle?.skills} routeId={routeId} skill={skill} />
      <section className="pane">
        <Notice>{view.error ?? listing.error}</Notice>
        {routeId && manifest && <RouteAt key={routeId} routeId={routeId} manifest={manifest} />}
        {!routeId && skill && <Skill key={skill} name={skill} />}
        {!routeId && !skill && bundle && <Overview bundle={bundle} listing={manifest} />}
      </section>
    </div>
  );
}

function RouteAt({ routeId, manifest }: { routeId: string; manifest: RouteManifest }): ReactNode {
  const route = manifest.routes.find(({ id }) => id === routeId);
  if (route) return <RouteWorkspace route={route} />;
  return (
    <Empty icon="bundle" title="No such route">
      <p>
        This build has no <code>{routeId}</code>. It may have been renamed, or its server may be down.
      </p>
    </Empty>
  );
}
