// Sorts a bundle's routes and skills into the branches of its tree.
import { routeHref } from "../../wire/dev/addresses.ts";
import type { SkillView } from "../../wire/dev/project.ts";
import type { Route, RouteApproval, RouteKind } from "../../wire/dev/routes.ts";

export interface Leaf {
  href: string;
  name: string;
  description?: string;
  approval?: RouteApproval;
}

export interface Branch {
  id: string;
  title: string;
  /** The MCP server that its leaves come from. */
  server?: string;
  leaves: Leaf[];
}

const TITLES: Record<RouteKind, string> = {
  agent: "Agents",
  trigger: "Triggers",
  tool: "Tools",
  event: "Hooks",
  script: "Scripts",
  app: "Apps",
  resource: "Resources",
  prompt: "Prompts",
};

const BUILT_IN = "Built-in tools";

/** What the author wrote comes first, then each server's, and what every bundle has comes last. */
const OWN_ORDER = ["Agents", "Triggers", "Commands", "Skills", "Tools", "Hooks", "Scripts"];

export const skillHref = (skill: string, file?: string): string =>
  `/?${new URLSearchParams({ skill, ...(file && { file }) })}`;

function placeOf({ kind, group }: Route): Pick<Branch, "title" | "server"> {
  if (group === "builtin") return { title: BUILT_IN };
  return { title: TITLES[kind], server: kind === "script" || group === "bundle" ? undefined : group };
}

function rankOf({ title, server }: Branch): number {
  if (server) return OWN_ORDER.length;
  return title === BUILT_IN ? OWN_ORDER.length + 1 : OWN_ORDER.indexOf(title);
}

export function branchesOf(routes: Route[], skills: SkillView[]): Branch[] {
  const branches = new Map<string, Branch>();
  function add({ title, server }: Pick<Branch, "title" | "server">, leaf: Leaf): void {
    const id = `${title} ${server ?? ""}`;
    const branch = branches.get(id) ?? { id, title, server, leaves: [] };
    branches.set(id, branch);
    branch.leaves.push(leaf);
  }
  for (const { name, description, isCommand } of skills) {
    add({ title: isCommand ? "Commands" : "Skills" }, { name, description, href: skillHref(name) });
  }
  for (const route of routes) {
    const name =
      route.kind === "script" ? `${route.group}/${route.name.replace(/^scripts\//, "")}` : route.name;
    add(placeOf(route), {
      name,
      description: route.description,
      approval: route.approval,
      href: routeHref(route.id),
    });
  }
  return [...branches.values()].sort(
    (a, b) => rankOf(a) - rankOf(b) || (a.server ?? "").localeCompare(b.server ?? ""),
  );
}
