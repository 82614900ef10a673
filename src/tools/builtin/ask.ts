import { errorResult, textResult } from "../../wire/content.ts";
import type { Tool } from "../tool.ts";

export const askTool: Tool<{ question: string }> = {
  name: "ask",
  description:
    "Ask the user one question and wait for the answer. Use it only when you cannot go on without it.",
  input: {
    type: "object",
    properties: { question: { type: "string", minLength: 1 } },
    required: ["question"],
  },
  origin: { server: "builtin", name: "ask" },
  assess: () => ({ risk: "none" }),
  async run({ question }, context) {
    const answer = await context.ask({ questionType: "input", question });
    if (answer === undefined) {
      return errorResult("Nobody answered. Go on with your best judgement, and say so.");
    }
    if (typeof answer === "string") return textResult(answer);
    return textResult(answer ? "Yes." : "No.");
  },
};
