// A command that the user runs in the conversation. No model is called, but it reads the output with the next prompt.
import { textContent, textOf } from "../wire/content.ts";
import { runAside } from "./pipeline/aside.ts";
import { answerPrompt, type Work } from "./work.ts";

const PREFACE = "The user runs this command themselves. Its output follows, unless they stop it.";

/** Typing it is approving it. The sandbox, the hooks and the deny rules hold, since the model sees what it prints. */
export function runCommand(command: string): Work {
  return answerPrompt(textContent(`!${command}`), [], async (turn) => {
    turn.emit({ type: "context.added", text: PREFACE });
    const { result } = await runAside(turn, command);
    const output = textOf(result.content);
    turn.emit({ type: "context.added", text: `<command-output>\n${output}\n</command-output>` });
    return { content: output };
  });
}
