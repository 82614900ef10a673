// The front ends on a long conversation, and `ab dev` on a bundle with many skills.
import { scratch } from "../../../test/support/ab.ts";
import { startDev } from "../../../test/support/dev.ts";
import { type Dev, readyMs, saver } from "../dev.ts";
import { a2aTalker, agUiTalker, mcpTalker, openAiTalker, startEditorAgent } from "../front-ends.ts";
import type { Talker } from "../load.ts";
import { timed } from "../measure.ts";
import { ANSWER } from "../mock.ts";
import { type BenchServer, startServer } from "../server.ts";
import { storeSession } from "../stored.ts";
import { type Case, type Inputs, times } from "./inputs.ts";

async function turnMs(talker: Talker): Promise<number> {
  return timed(async () => {
    const answer = await talker.say("Hello");
    if (answer !== ANSWER) throw new Error(`The answer is not whole: ${answer}`);
  });
}

/** Each run has a new server and a new copy of the session, so it includes reading and compacting that. */
const frontEnd = (
  name: string,
  talk: (server: BenchServer, session: string, messages: number) => Promise<Talker>,
): Case => ({
  name: `${name}, a new server's first turn`,
  by: "messages",
  prepare:
    async ({ mock, plain, size }) =>
    async () => {
      const home = scratch();
      const session = await storeSession(home, size.messages);
      await using server = await startServer(mock, plain(), home);
      return await turnMs(await talk(server, session, size.messages));
    },
});

const history = (messages: number): { role: string; content: string }[] =>
  times(messages, (index) => ({ role: index % 2 ? "assistant" : "user", content: `About item ${index}.` }));

const editorLoad: Case = {
  name: "ACP, `session/load`",
  by: "messages",
  async prepare({ mock, plain, stored, stack }) {
    const { HOME, session } = await stored();
    const editor = stack.use(await startEditorAgent({ ...mock, env: { ...mock.env, HOME } }, plain()));
    return () => timed(() => editor.load(session));
  },
};

const devServers = new Map<Inputs, Promise<Dev>>();

const devOf = (inputs: Inputs): Promise<Dev> =>
  devServers.getOrInsertComputed(inputs, async ({ mock, skilled, stack }) =>
    stack.use(await startDev(undefined, { bundle: skilled(), env: mock.env })),
  );

const devRoute = (name: string, run: (dev: Dev) => Promise<number>): Case => ({
  name: `\`dev\`, ${name}`,
  by: "skills",
  async prepare(inputs) {
    const dev = await devOf(inputs);
    return () => run(dev);
  },
});

const devGet = (path: string): Case =>
  devRoute(`\`GET ${path}\``, (dev) =>
    timed(async () => {
      const { status, code } = await dev.get(path);
      if (status !== 200) throw new Error(`${path} gave ${status} ${code}`);
    }),
  );

export const FRONTS: Case[] = [
  frontEnd("OpenAI", (server, _, messages) => openAiTalker(server, history(messages))),
  frontEnd("MCP", (server, session) => mcpTalker(server, "2026-07-28", session)),
  frontEnd("A2A", a2aTalker),
  frontEnd("AG-UI", (server, _, messages) => agUiTalker(server, history(messages))),
  editorLoad,
  {
    name: "`dev`, ready",
    by: "skills",
    prepare:
      async ({ skilled }) =>
      () =>
        readyMs(skilled()),
  },
  devGet("/api/project/status"),
  devGet("/api/project/bundle"),
  devGet("/api/project/skill?name=skill-9"),
  devGet("/api/project/context"),
  devGet("/api/routes/manifest"),
  devGet("/api/runtime/surfaces"),
  devRoute("an invocation", (dev) =>
    timed(async () => {
      const { outcome } = await dev.invoke("tool:bundle/echo");
      if (outcome?.kind !== "success") throw new Error("The tool failed.");
    }),
  ),
  {
    name: "`dev`, from a save to the new epoch",
    by: "skills",
    prepare: (inputs) => devOf(inputs).then(saver),
  },
];
