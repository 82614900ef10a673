import type { ReactNode } from "react";
import { Link } from "../ui/address.tsx";
import { Empty } from "../ui/status.tsx";

export function MissingPage(): ReactNode {
  return (
    <Empty icon="alert" title="There is no page at this address">
      <Link className="button" href="/">
        Go to the bundle
      </Link>
    </Empty>
  );
}
