import type { CommandDef } from "citty";
import { serveSearch } from "../../../tools/builtin/files/search-child.ts";

export default {
  meta: { name: "run-search", description: "Search files for the parent process", hidden: true },
  run: serveSearch,
} satisfies CommandDef;
