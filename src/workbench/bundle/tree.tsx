import { type ReactNode, useMemo, useState } from "react";
import { routeHref } from "../../wire/dev/addresses.ts";
import type { SkillView } from "../../wire/dev/project.ts";
import type { Route } from "../../wire/dev/routes.ts";
import { Link } from "../ui/address.tsx";
import { matches, Search } from "../ui/controls/search.tsx";
import { formatNumber } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { Windowed } from "../ui/windowed.tsx";
import { Decision } from "./approvals.tsx";
import { type Branch, branchesOf, type Leaf, skillHref } from "./branches.ts";

/** A longer branch starts closed, as a server's do, so that it does not push the others out of sight. */
const MAX_OPEN_LEAVES = 8;

const OVERVIEW: Leaf = { href: "/", name: "Overview" };

type Row = Leaf | (Branch & { isOpen: boolean });

interface TreeProps {
  /** Absent while the MCP servers are starting. */
  routes?: Route[];
  skills?: SkillView[];
  routeId?: string;
  skill?: string;
}

export function Tree({ routes, skills, routeId, skill }: TreeProps): ReactNode {
  const [query, setQuery] = useState("");
  const [toggled, setToggled] = useState<Record<string, boolean>>({});
  const branches = useMemo(() => branchesOf(routes ?? [], skills ?? []), [routes, skills]);
  const current = (routeId && routeHref(routeId)) || (skill && skillHref(skill)) || OVERVIEW.href;

  const rows: Row[] = branches.flatMap((branch) => {
    const leaves = branch.leaves.filter((leaf) => matches(query, branch.id, leaf.name, leaf.description));
    const isShort = !branch.server && leaves.length <= MAX_OPEN_LEAVES;
    const startsOpen = query || isShort || leaves.some(({ href }) => href === current);
    const isOpen = toggled[branch.id] ?? Boolean(startsOpen);
    return leaves.length === 0 ? [] : [{ ...branch, leaves, isOpen }, ...(isOpen ? leaves : [])];
  });
  if (!query) rows.unshift(OVERVIEW);
  const keyOf = (row: Row): string => ("href" in row ? row.href : row.id);

  function search(text: string): void {
    setQuery(text);
    setToggled({});
  }

  return (
    <aside className="pane side tree">
      <header className="bar">
        <Search label="Find a route or skill" value={query} onChange={search} />
      </header>
      {rows.length === 0 && <p className="hint">Nothing matches.</p>}
      <Windowed label="Routes and skills" items={rows} keyOf={keyOf} reveal={current}>
        {(row) =>
          "href" in row ? (
            <Link
              className="item leaf"
              href={row.href}
              isCurrent={row.href === current}
              title={row.description}
            >
              <span className="grow clipped">{row.name}</span>
              {row.approval && (
                // The route's page and the overview say it in full.
                <span className="row" aria-hidden="true">
                  <Decision {...row.approval} />
                </span>
              )}
            </Link>
          ) : (
            <button
              type="button"
              className="item"
              aria-expanded={row.isOpen}
              onClick={() => setToggled({ ...toggled, [row.id]: !row.isOpen })}
            >
              <Icon name="chevron" />
              <strong className="clipped">{row.server ?? row.title}</strong>
              <span className="grow muted">{row.server && row.title.toLowerCase()}</span>
              <span className="muted small">{formatNumber(row.leaves.length)}</span>
            </button>
          )
        }
      </Windowed>
      {!routes && <p className="hint">Looking for routes…</p>}
    </aside>
  );
}
