import { updateIndex } from "../../../tools/builtin/knowledge/indexer.ts";
import type { Command } from "../../command.ts";
import { print } from "../../output.ts";

export default {
  meta: { name: "run-index", description: "Index a bundle's knowledge for the parent process", hidden: true },
  run: async ([root = "", cache = ""]) => print(JSON.stringify(await updateIndex(root, cache))),
} satisfies Command;
