import { servePdf } from "../../../tools/builtin/files/pdf/child.ts";
import type { Command } from "../../command.ts";

export default {
  meta: { name: "run-pdf", description: "Give a PDF's text to the parent process", hidden: true },
  run: ([request = ""]) => servePdf(JSON.parse(request)),
} satisfies Command;
