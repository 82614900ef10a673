import { Type } from "@sinclair/typebox";
import { errorResult, textResult } from "../../wire/content.ts";
import { defineBuiltin } from "./define.ts";

export const askTool = defineBuiltin({
  name: "ask",
  description:
    "Ask the user one question and wait for the answer. Use it only when you cannot go on without it.",
  input: Type.Object({ question: Type.String({ minLength: 1 }) }),
  async run({ question }, context) {
    const answer = await context.ask({ questionType: "input", question });
    if (answer === undefined) {
      return errorResult("Nobody answered. Go on with your best judgement, and say so.");
    }
    if (typeof answer === "string") return textResult(answer);
    return textResult(answer ? "Yes." : "No.");
  },
});
