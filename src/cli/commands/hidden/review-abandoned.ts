import { reviewAbandoned } from "../../../sandbox/guard/abandoned.ts";
import { abHome } from "../../../system/environment.ts";
import type { Command } from "../../command.ts";

export default {
  meta: { name: "review-abandoned", description: "Review what a killed ab left unreviewed", hidden: true },
  run: () => reviewAbandoned(abHome(process.env)),
} satisfies Command;
