// `ab agent` in a terminal: takes what the user types, one message or command at a time, and runs it.

import type { Agent, Runtime } from "../../agent/agent.ts";
import type { Toolbox } from "../../agent/toolbox/toolbox.ts";
import { riskWarning } from "../../sandbox/probe.ts";
import type { Owner, Workspace } from "../../sandbox/types.ts";
import type { RunningTurn, Sessions } from "../../sessions/sessions.ts";
import type { TurnRequest } from "../../sessions/turn.ts";
import { OPERATOR } from "../../store/types.ts";
import { newId } from "../../system/ids.ts";
import { nextTask, unlessAborted, whenAborted } from "../../system/waiting.ts";
import { PROMPTS_TOOL } from "../../tools/mcp/library.ts";
import { type Content, textContent } from "../../wire/content.ts";
import { isTurnEnd, type SessionEvent, type TurnEnd } from "../../wire/events.ts";
import { describeError } from "../../wire/failure.ts";
import { divertLog, log, tell } from "../output.ts";
import { stopRequested } from "../signals.ts";
import { BUILT_IN, parseCommand, unknownCommand } from "./commands/built-in.ts";
import type { Command } from "./commands/command.ts";
import { promptCommands, skillCommands } from "./commands/templates.ts";
import { completion } from "./completion.ts";
import { paint } from "./lines.ts";
import { historyPath, readPrompts, savePrompt } from "./prompt-history.ts";
import { Screen } from "./screen.ts";
import { banner, footer } from "./status.ts";

/** A session is stored with its first message, so that opening the chat leaves nothing behind. */
const UNSAVED: Owner = { user: OPERATOR, sessionId: "unsaved" };

/** The exit status when a signal or the loss of its terminal ends the chat. */
const STOPPED = 130;

const HISTORY_SHOWN = 100;

const report = (error: unknown): void => log("error", describeError(error));

export class Chat {
  readonly screen: Screen;
  owner = UNSAVED;
  serverPrompts: Command[] = [];
  readonly #workspace: Workspace;
  readonly #history: string;
  readonly #exited = Promise.withResolvers<number>();
  #commands: Command[] = [];
  #queue: string[] = [];
  #isLeaving = false;
  #starting?: Promise<void>;
  #work?: { abort: AbortController; done: Promise<void> };

  constructor(
    readonly agent: Agent,
    readonly runtime: Runtime,
    readonly sessions: Sessions,
  ) {
    this.#workspace = agent.workspaces.open(UNSAVED);
    this.#history = historyPath(runtime.home, agent.bundle.key);
    const hasServers = agent.bundle.mcpServers.length > 0;
    this.screen = new Screen({
      submit: (text) => this.#submit(text),
      interrupt: () => this.#interrupt(),
      exit: () => this.exit(),
      hangUp: () => this.exit(STOPPED),
      queued: () => this.#queue,
      footer: () => footer(agent, this.screen.view, hasServers && this.#starting !== undefined),
    });
  }

  /** Aborts when the user stops what is running. */
  get signal(): AbortSignal | undefined {
    return this.#work?.abort.signal;
  }

  /** Gives the exit status. */
  async run(earlier: string | undefined): Promise<number> {
    const { screen, agent } = this;
    screen.view.transcript.add(banner(agent, this.#workspace.root));
    for (const { text } of readPrompts(this.#history)) screen.editor.addToHistory(text);
    this.#offerCommands();
    void stopRequested().then(() => this.exit(STOPPED));
    divertLog((level, message) => {
      screen.view.note(level, message);
      screen.redraw();
    });
    screen.open();
    if (earlier) this.#perform("Loading", () => this.#resume(earlier));
    this.#starting = this.#start()
      .catch(report)
      .finally(() => {
        this.#starting = undefined;
        screen.redraw();
      });

    const status = await this.#exited.promise;
    this.#interrupt();
    await this.#work?.done;
    try {
      await screen.close();
      if (this.owner !== UNSAVED) tell(paint("dim", `To go on: ab agent --resume ${this.owner.sessionId}`));
      divertLog(undefined);
    } catch {
      // The window was closed, so writing to it fails, and there is nobody to tell.
      divertLog(() => {});
    }
    await this.#endSession();
    return status;
  }

  exit(status = 0): void {
    this.#isLeaving = true;
    this.#exited.resolve(status);
  }

  toolbox(): Promise<Toolbox> {
    return this.#unlessStopped(this.agent.toolbox(this.owner, this.#workspace));
  }

  async send(line: string, more: Content = []): Promise<void> {
    const content = [...textContent(line), ...more];
    await this.#runTurn(
      (request) => this.sessions.send(this.owner, content, request),
      (event) => {
        // Not before, as a prompt that a hook refuses may hold a secret.
        if (event.type !== "turn.started") return;
        const prompt = { text: line, sessionId: this.owner.sessionId };
        void Promise.try(savePrompt, this.#history, prompt).catch(report);
      },
    );
  }

  async compact(): Promise<void> {
    let isCompacted = false;
    this.screen.view.activity = "Summarising";
    const end = await this.#runTurn(
      (request) => this.sessions.compact(this.owner, request),
      (event) => {
        isCompacted ||= event.type === "context.compacted";
      },
    );
    if (end.type === "assistant.final" && !isCompacted) log("info", end.content);
  }

  async startAfresh(): Promise<void> {
    const former = this.owner === UNSAVED ? "" : ` The last one was ${this.owner.sessionId}.`;
    await this.#endSession();
    this.screen.view.contextTokens = 0;
    log("info", `This is a new conversation.${former}`);
  }

  async #start(): Promise<void> {
    const loading = this.agent.toolbox(UNSAVED, this.#workspace);
    const [{ tools, problems }] = await Promise.all([loading, this.#checkSandbox()]);
    // Leaving stops the servers that are still starting, which is no failure.
    if (this.#isLeaving) return;
    for (const problem of problems) log("warn", problem);
    const scope = { user: OPERATOR, workspace: this.#workspace };
    const offers = [...tools.values()].filter(({ origin }) => origin.name === PROMPTS_TOOL.name);
    const lists = offers.map(({ origin: { server } }) =>
      promptCommands(this.agent.servers, server, scope).catch((error) => {
        log("warn", `the prompts of "${server}" cannot be listed: ${describeError(error)}`);
        return [];
      }),
    );
    this.serverPrompts = (await Promise.all(lists)).flat();
    if (this.serverPrompts.length > 0) this.#offerCommands();
  }

  async #checkSandbox(): Promise<void> {
    const hasShell = this.agent.bundle.manifest.tools?.includes("bash") ?? true;
    if (!hasShell || (await this.#workspace.isSandboxed())) return;
    const byChoice = "Commands have no sandbox, so each is high-risk: --no-sandbox is set.";
    log("warn", this.runtime.noSandbox ? byChoice : await riskWarning());
  }

  #offerCommands(): void {
    this.#commands = [...BUILT_IN, ...skillCommands(this.agent.bundle, BUILT_IN), ...this.serverPrompts];
    this.screen.editor.setAutocompleteProvider(completion(this.#commands, this.#workspace.root));
  }

  #submit(text: string): void {
    if (this.#isLeaving) return;
    this.screen.editor.addToHistory(text);
    if (text === "/exit") this.exit();
    else if (this.#work) this.#queue.push(text);
    else this.#perform("Working", () => this.#dispatch(text));
  }

  async #dispatch(line: string): Promise<void> {
    this.screen.view.showPrompt(line);
    const typed = parseCommand(line);
    if (!typed) return this.send(line);
    const find = (): Command | undefined => this.#commands.find(({ name }) => name === typed.name);
    if (!find()) await this.#unlessStopped(this.#starting);
    const command = find();
    if (!command) throw unknownCommand(typed.name, this.#commands);
    await command.run(this, typed.args, line);
  }

  #perform(activity: string, work: () => Promise<void>): void {
    const abort = new AbortController();
    this.screen.setActivity(activity);
    const done = Promise.resolve()
      .then(work)
      .catch((error) => (abort.signal.aborted ? log("info", "Stopped.") : report(error)))
      .then(() => {
        this.#work = undefined;
        this.screen.setActivity(undefined);
        const next = this.#queue.shift();
        if (next) this.#submit(next);
      });
    this.#work = { abort, done };
  }

  #interrupt(): boolean {
    if (!this.#work) return false;
    this.screen.closeQuestion();
    if (this.#queue.length > 0) this.screen.editor.restore(this.#queue.splice(0).join("\n"));
    this.#work.abort.abort();
    return true;
  }

  #unlessStopped<T>(work: T | Promise<T>): Promise<T> {
    return unlessAborted(Promise.resolve(work), this.signal);
  }

  async #runTurn(
    start: (request: TurnRequest) => Promise<RunningTurn>,
    observe: (event: SessionEvent) => void,
  ): Promise<TurnEnd> {
    if (this.owner === UNSAVED) {
      this.owner = { user: OPERATOR, sessionId: (await this.sessions.create(OPERATOR)).id };
    }
    const turn = await start({ requestId: newId("req"), attended: true, protocol: "terminal" });
    if (this.signal) whenAborted(this.signal, () => turn.interrupt());
    for await (const event of turn.subscribe()) {
      observe(event);
      this.#show(event);
    }
    return turn.ended;
  }

  /** Shows the session so far, then follows a turn that was left open, such as one that waits for an approval. */
  async #resume(sessionId: string): Promise<void> {
    const { sessions } = this;
    const owner = { user: OPERATOR, sessionId };
    this.owner = owner;
    const { running, settled, events } = await sessions.subscribe(owner, "prompt");
    using _ = events;
    this.screen.view.showHistory(
      await sessions.history(owner, { before: settled + 1, limit: HISTORY_SHOWN }),
      sessionId,
    );
    if (!running) return;
    const following = (async () => {
      for await (const event of events) {
        this.#show(event);
        if (isTurnEnd(event)) return;
      }
    })();
    await this.#unlessStopped(following).catch(async () => {
      await sessions.interrupt(owner).catch(report);
      // The turn's last events are shown.
      await nextTask();
    });
  }

  #show(event: SessionEvent): void {
    const { screen, sessions, owner } = this;
    screen.view.show(event);
    if (event.type === "question.closed" || isTurnEnd(event)) screen.closeQuestion();
    if (event.type === "question") {
      screen.ask(event, (answer) => void sessions.answer(owner, { ...event, answer }).catch(report));
    }
    screen.redraw();
  }

  async #endSession(): Promise<void> {
    if (this.owner !== UNSAVED) await this.sessions.end(this.owner).catch(report);
    this.owner = UNSAVED;
  }
}
