// `ab agent` in a terminal: takes what the user types, one message or command at a time, and runs it.

import type { Agent, Runtime } from "../../agent/agent.ts";
import type { Toolbox } from "../../agent/toolbox/toolbox.ts";
import { findCommand } from "../../bundle/parts/commands.ts";
import type { Owner, Workspace } from "../../sandbox/types.ts";
import { historyPath, readPrompts, savePrompt } from "../../sessions/prompt-history.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { unlessAborted } from "../../system/waiting.ts";
import { type Content, textContent } from "../../wire/content.ts";
import type { SessionEvent, TurnEnd } from "../../wire/events.ts";
import { clip } from "../../wire/text.ts";
import { usageError } from "../flags.ts";
import { divertLog, log, tell } from "../output.ts";
import { stopRequested } from "../signals.ts";
import { progressText } from "./calls.ts";
import { BUILT_IN, isShellLine, parseCommand, unknownCommand } from "./commands/built-in.ts";
import type { Command } from "./commands/command.ts";
import { bundleCommands } from "./commands/templates.ts";
import { completion } from "./completion.ts";
import { paint, paragraph, verbatim } from "./lines.ts";
import { Mentions } from "./mentions.ts";
import { Outbox } from "./outbox.ts";
import { Screen } from "./screen.ts";
import { ChatSession, report, type StartTurn, UNSAVED } from "./session.ts";
import { checkSandbox, serverPrompts } from "./startup.ts";
import { banner, footer } from "./status.ts";

/** The exit status when a signal or the loss of its terminal ends the chat. */
const STOPPED = 130;

export class Chat {
  readonly screen: Screen;
  serverPrompts: Command[] = [];
  isPlanning = false;
  readonly #session: ChatSession;
  readonly #workspace: Workspace;
  readonly #mentions: Mentions;
  readonly #outbox = new Outbox((line) => !parseCommand(line) && !isShellLine(line));
  readonly #history: string;
  readonly #exited = Promise.withResolvers<number>();
  #commands: Command[] = [];
  #isLeaving = false;
  #starting?: Promise<void>;
  #work?: { abort: AbortController; done: Promise<void> };

  constructor(
    readonly agent: Agent,
    readonly runtime: Runtime,
    readonly sessions: Sessions,
  ) {
    this.#workspace = agent.workspaces.open(UNSAVED);
    this.#mentions = new Mentions(this.#workspace, agent.policy);
    this.#history = historyPath(runtime.home, agent.bundle.key);
    const hasServers = agent.bundle.mcpServers.length > 0;
    this.screen = new Screen({
      submit: (text) => this.#submit(text),
      interrupt: () => this.#interrupt(),
      exit: () => this.exit(),
      hangUp: () => this.exit(STOPPED),
      queued: () => this.#outbox.lines,
      footer: () => footer(this, hasServers && this.#starting !== undefined),
    });
    this.#session = new ChatSession(sessions, runtime.store.sessions, this.screen);
  }

  get owner(): Owner {
    return this.#session.owner;
  }

  /** Aborts when the user stops what is running. */
  get signal(): AbortSignal | undefined {
    return this.#work?.abort.signal;
  }

  /** Gives the exit status. */
  async run(earlier: string | undefined): Promise<number> {
    const { screen, agent } = this;
    for (const { text } of readPrompts(this.#history)) screen.editor.addToHistory(text);
    this.#offerCommands();
    void stopRequested().then(() => this.exit(STOPPED));
    divertLog((level, message) => {
      screen.view.note(level, message);
      screen.redraw();
    });
    screen.view.transcript.add(banner(agent, this.#workspace.root));
    const { files } = await agent.projectInstructions(this.#workspace);
    if (files.length > 0) screen.view.transcript.add(paragraph(`Follows ${files.join(", ")}`, "dim"));
    screen.open();
    if (earlier) this.#perform("Loading", () => this.resume(earlier));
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
    await this.#session.end();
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
    const prompt = [...textContent(line), ...more, ...this.#mentions.attachments(line)];
    await this.#runTurn(
      (request) => this.sessions.send(this.owner, prompt, request),
      (event) => {
        if (event.type !== "turn.started") return;
        this.#remember(line);
        this.#outbox.open((text) => this.#steer(text));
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
    await this.#session.end();
    log("info", `This is a new conversation.${former}`);
  }

  resume(sessionId: string): Promise<void> {
    return this.#session.resume(sessionId, this.signal);
  }

  async #start(): Promise<void> {
    const { agent, runtime } = this;
    const workspace = this.#workspace;
    const [toolbox] = await Promise.all([
      agent.toolbox(UNSAVED, workspace),
      checkSandbox(agent, runtime, workspace),
    ]);
    // Leaving stops the servers that are still starting, which is no failure.
    if (this.#isLeaving) return;
    for (const problem of toolbox.problems) log("warn", problem);
    this.serverPrompts = await serverPrompts(agent, workspace, toolbox);
    if (this.serverPrompts.length > 0) this.#offerCommands();
  }

  #offerCommands(): void {
    this.#commands = [...BUILT_IN, ...bundleCommands(this.agent.bundle, BUILT_IN), ...this.serverPrompts];
    this.screen.editor.setAutocompleteProvider(
      completion(this.#commands, this.#workspace.root, this.#mentions),
    );
  }

  #submit(text: string): void {
    if (this.#isLeaving) return;
    this.screen.editor.addToHistory(text);
    if (text === "/exit") this.exit();
    else if (this.#work) this.#outbox.add(text);
    else this.#perform("Working", () => this.#dispatch(text));
  }

  async #dispatch(line: string): Promise<void> {
    this.screen.view.showPrompt(line);
    if (isShellLine(line)) return this.#runCommand(line);
    const typed = parseCommand(line);
    if (!typed) return this.send(line);
    const find = (): Command | undefined => this.#commands.find(({ name }) => name === typed.name);
    if (!find() && findCommand(this.agent.bundle, line)) return this.send(line);
    if (!find()) await this.#unlessStopped(this.#starting);
    const command = find();
    if (!command) throw unknownCommand(typed.name, this.#commands);
    await command.run(this, typed.args, line);
  }

  /** Saves a prompt to the history. Call it once the prompt is accepted, as a prompt that a hook refuses may hold a secret. */
  #remember(text: string): void {
    void Promise.try(savePrompt, this.#history, { text, sessionId: this.owner.sessionId }).catch(report);
  }

  async #steer(text: string): Promise<boolean> {
    try {
      const prompt = [...textContent(text), ...this.#mentions.attachments(text)];
      if (!(await this.sessions.steer(this.owner, prompt))) return false;
      this.#remember(text);
    } catch (error) {
      report(error);
    }
    return true;
  }

  async #runCommand(line: string): Promise<void> {
    const command = line.slice(1).trim();
    if (!command) throw usageError("there is no command after !", "For example: !git status");
    const { view } = this.screen;
    view.activity = "Running";
    const end = await this.#runTurn(
      (request) => this.sessions.runCommand(this.owner, command, request),
      (event) => {
        if (event.type === "turn.started") this.#remember(line);
        if (event.type === "tool.call.progress") view.activity = `Running: ${clip(progressText(event), 40)}`;
      },
    );
    if (end.type === "assistant.final") view.transcript.add(verbatim(end.content));
  }

  #perform(activity: string, work: () => Promise<void>): void {
    const abort = new AbortController();
    this.screen.setActivity(activity);
    const done = Promise.resolve()
      .then(work)
      .catch((error) => (abort.signal.aborted ? log("info", "Stopped.") : report(error)))
      .then(() => this.#outbox.close())
      .then(() => {
        this.#work = undefined;
        this.screen.setActivity(undefined);
        this.#mentions.index.expire();
        const { lines } = this.#outbox;
        if (abort.signal.aborted && lines.length > 0) this.screen.editor.restore(lines.splice(0).join("\n"));
        const next = lines.shift();
        if (next) this.#submit(next);
      });
    this.#work = { abort, done };
  }

  #interrupt(): boolean {
    if (!this.#work) return false;
    this.screen.closeQuestion();
    this.#work.abort.abort();
    return true;
  }

  #unlessStopped<T>(work: T | Promise<T>): Promise<T> {
    return unlessAborted(Promise.resolve(work), this.signal);
  }

  #runTurn(start: StartTurn, observe: (event: SessionEvent) => void): Promise<TurnEnd> {
    const options = { audience: "private", readOnly: this.isPlanning || undefined } as const;
    return this.#session.run((request) => start({ ...request, options }), observe, this.signal);
  }
}
