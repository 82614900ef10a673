import { serveSearches } from "../../../tools/builtin/files/search/search-child.ts";
import type { Command } from "../../command.ts";

export default {
  meta: { name: "run-search", description: "Search files for the parent process", hidden: true },
  run: serveSearches,
} satisfies Command;
