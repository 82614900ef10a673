// Writes a chat as a case and its recording. Nothing is run again, so no tool acts twice.
import { lstatSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { isWithin } from "../../bundle/files.ts";
import type { CaseFile } from "../../evals/case-file.ts";
import { filesOfCase } from "../../evals/cases.ts";
import { digestsOf, findChanges, RECORDING_VERSION } from "../../evals/recording.ts";
import { scrubber } from "../../evals/scrub.ts";
import { isScript } from "../../models/open.ts";
import type { Script } from "../../models/script-file.ts";
import type { SavedCase } from "../../wire/dev/evals.ts";
import { headOf } from "../../wire/text.ts";
import { builtinOf } from "../../wire/tools/builtin-tools.ts";
import { DevError } from "../error.ts";
import type { Epoch } from "../project/epoch.ts";
import type { Chat } from "./chat.ts";

const HEADING =
  "# Saved from a chat. Look it over before you commit it, and add what a good answer must have.\n";

const toolsOf = (calls: { tool: string }[]): string[] => [...new Set(calls.map(({ tool }) => tool))];

const unlessEmpty = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

function caseOf({ prompts, calls, asked, answers, files, answer }: Chat): CaseFile {
  // `ab eval` may ask about a call that the flags of `ab dev` let through.
  const mayAsk = (tool: string): boolean => toolsOf(asked).includes(tool) || builtinOf(tool)?.risk !== "none";
  const expected = new Map(
    calls.map(({ tool, outcome }) => [`${tool} ${outcome}`, outcome === "ok" ? { tool } : { tool, outcome }]),
  );
  // A replay fills in the folders that scrubbing has named.
  const opening = headOf(answer.trim().split(/\n|\$\{/)[0] ?? "", 60);
  const answered = opening ? { contains: opening } : { matches: "\\S" };
  return {
    ...(prompts.length === 1 ? { prompt: prompts[0] } : { prompts }),
    approve: unlessEmpty(toolsOf(calls.filter(({ outcome }) => outcome !== "denied")).filter(mayAsk)),
    answers: unlessEmpty(answers),
    // A search saw the whole folder, and the case has only the files that were read.
    volatile: unlessEmpty(toolsOf(calls).filter((tool) => builtinOf(tool)?.result === "matches")),
    files: Object.keys(files).length > 0 ? files : undefined,
    expect: calls.length > 0 ? { calls: [...expected.values()] } : answered,
  };
}

function* notesOn({ approve = [], volatile }: CaseFile, { calls, asked }: Chat): Generator<string> {
  for (const tool of toolsOf(asked.filter(({ tool, risk }) => risk === "high" && approve.includes(tool)))) {
    yield `A case cannot approve the high-risk call of ${tool}, so it passes only with an --allow for that call.`;
  }
  if (volatile || calls.some(({ tool }) => tool === "bash")) {
    yield "The case starts with only the files that the agent read. Add any that a search or a command needs under [files].";
  }
  for (const tool of toolsOf(
    calls.filter(({ tool, outcome }) => outcome === "denied" && approve.includes(tool)),
  )) {
    yield `${tool} was both allowed and denied, and a case approves all of a tool's calls or none.`;
  }
}

/** The first words of the prompt, with a number if a file has that name. */
function freeName(source: string, prompt: string): string {
  const words = prompt.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["chat"];
  const stem = headOf(words.slice(0, 6).join("-"), 48);
  const isTaken = (file: string): unknown => lstatSync(join(source, file), { throwIfNoEntry: false });
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    if (!filesOfCase(name).some(isTaken)) return name;
  }
}

export async function saveCase(chat: Chat, { bundle, runtime, agent }: Epoch): Promise<SavedCase> {
  const { source, env, project } = runtime;
  const scrub = scrubber(bundle, env, project);
  // Scrubbed first, so that half a secret is never cut out for a name or an expectation.
  const file = caseOf({ ...chat, ...scrub({ prompts: chat.prompts, answer: chat.answer }) });
  const test = { ...scrub(file), prompts: scrub(chat.prompts) };
  const seen = {
    bundle: chat.bundle,
    test,
    transcript: chat,
    scrub,
    outputSchema: agent.settings.outputSchema,
  };
  const recorded = isScript(chat.model) ? undefined : { model: chat.model, saw: await digestsOf(seen) };
  const script: Script = { version: RECORDING_VERSION, recorded, turns: scrub(chat.turns) };
  const changes = await findChanges(script, { ...seen, bundle });
  const notes = [
    ...changes.map((change) => `It will fail: since this chat began, ${change}.`),
    ...notesOn(file, chat),
  ];

  mkdirSync(join(source, "evals"), { recursive: true });
  if (!isWithin(source, realpathSync(join(source, "evals")))) {
    throw new DevError("evalUnsavable", "The evals folder is a link that leads out of the bundle.");
  }
  const name = freeName(source, test.prompts[0] ?? "");
  const [caseFile, scriptFile] = filesOfCase(name);
  writeFileSync(join(source, scriptFile), `${JSON.stringify(script, null, 2)}\n`, { flag: "wx" });
  writeFileSync(join(source, caseFile), `${HEADING}${stringify(scrub(file))}`, { flag: "wx" });
  return { name, files: [caseFile, scriptFile], notes };
}
