// A mount protects only what exists, and git has to change what it tracks. So each change to a protected file that a
// sandbox could have made is reviewed, and undone unless it can be vouched for.
import { join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { describeError } from "../../wire/failure.ts";
import { canLift } from "../bubblewrap/mounts.ts";
import { Ledgers } from "../git/ledger.ts";
import { Provenance } from "../git/provenance.ts";
import { isGitAtWork } from "../processes.ts";
import type { Survey, Surveyor } from "../survey.ts";
import type { Layout } from "../types.ts";
import { Baseline } from "./baseline.ts";
import { type Handover, loadVersions, storeVersions } from "./handover.ts";
import { unlock } from "./held.ts";
import type { Occupant } from "./occupant.ts";
import { redo, type Undone, undo } from "./undo.ts";
import type { Difference } from "./versions.ts";
import { sortOut } from "./vouch.ts";

const RETRY_MS = 25;
/** How long a git that is halfway may take to make its changes whole. */
const GIT_GRACE_MS = 3000;
const URGENT_GRACE_MS = 100;

export interface ReviewOptions {
  layout(): Layout;
  /** Where the ledgers and what was taken out are kept. No command can reach it. */
  stateFolder: string;
  warn(message: string): void;
  /** Whether a change has had its approval already. */
  isApproved?(path: string): boolean;
  /** Called with what each review finds. */
  onSurvey?(survey: Survey): void;
}

/** The user's editor may run git at any moment. */
const isUrgent = ({ path }: Difference): boolean =>
  /\/\.git\/(.*\/)?(config[^/]*|commondir|hooks\/.*)$/.test(path);

const isLink = ({ after }: Difference): boolean => after?.kind === "link";

/** One call at a time. */
export class Reviewer {
  readonly #options: ReviewOptions;
  readonly #surveyor: Surveyor;
  readonly #ledgers: Ledgers;
  readonly #baseline: Baseline;
  readonly #beyond = new Set<string>();
  #occupants: Occupant[] = [];
  #layout: Layout;
  /** Whether git has changed protected files since their imports were last followed. */
  #mayImportMore = false;

  constructor(options: ReviewOptions, surveyor: Surveyor, layout: Layout) {
    this.#options = options;
    this.#surveyor = surveyor;
    this.#layout = layout;
    this.#ledgers = new Ledgers(options.stateFolder);
    this.#baseline = new Baseline(this.#ledgers);
  }

  get hasWork(): boolean {
    return this.#occupants.length > 0 && this.#protects();
  }

  isTracking(path: string): boolean {
    return this.#baseline.has(path);
  }

  survey(): Promise<Survey> {
    return this.#surveyor.take(this.#layout, [...this.#beyond]);
  }

  async admit<T extends Occupant>(
    beyond: string[],
    start: (layout: Layout, survey: Survey) => Promise<T>,
  ): Promise<T> {
    await this.review();
    for (const folder of beyond) this.#beyond.add(folder);
    const known = new Set(this.#layout.protected);
    this.#layout = this.#options.layout();
    const survey = await (this.#layout.isExposed === false ? this.#surveyUnlocked() : this.survey());
    this.#noteTips(survey, this.#occupants);
    const occupant = await start(this.#layout, survey);
    const named = this.#layout.protected.filter((path) => !known.has(path));
    this.#baseline.extend(survey, occupant, this.#occupants, named);
    this.#occupants.push(occupant);
    return occupant;
  }

  async release(occupant: Occupant): Promise<void> {
    await this.review();
    this.#occupants = this.#occupants.filter((each) => each !== occupant);
    this.#baseline.narrow(this.#occupants);
  }

  async approve(undone: Undone[]): Promise<void> {
    await this.#haltAll("Running processes were stopped before a protected file was changed.");
    for (const each of undone) redo(each, this.#options.stateFolder);
    this.#baseline.accept(undone.flatMap(({ differences }) => differences));
    this.#baseline.narrow(this.#occupants);
  }

  /** What another process would need for the next review. Undefined if none is owed. */
  handOver(): Handover | undefined {
    if (!this.hasWork) return undefined;
    this.#ledgers.save();
    return {
      layout: this.#layout,
      stateFolder: this.#options.stateFolder,
      beyond: [...this.#beyond],
      sandboxes: this.#occupants.map(({ usesGit, reach }) => ({ usesGit, reach })),
      accepted: storeVersions(this.#baseline.accepted),
    };
  }

  takeOver({ beyond, accepted }: Handover, occupants: Occupant[]): Promise<void> {
    for (const folder of beyond) this.#beyond.add(folder);
    for (const [path, version] of loadVersions(accepted)) this.#baseline.accepted.set(path, version);
    this.#occupants = occupants;
    return this.review();
  }

  async review(): Promise<void> {
    if (!this.hasWork) return;
    try {
      const planted = await this.#confirm(await this.#findPlanted());
      if (planted.length > 0) await this.#undo(planted);
    } catch (error) {
      await this.#haltAll("Protected files could not be checked.");
      this.#fail(error);
    }
  }

  #protects(): boolean {
    return this.#layout.isExposed !== false || this.#layout.denied !== undefined;
  }

  #noteTips({ tips }: Survey, suspects: Occupant[]): void {
    if (!this.#protects()) return;
    for (const [folder, ids] of tips) {
      this.#ledgers
        .of(folder)
        .noteTips(ids, suspects.some((each) => each.canWrite(folder)) ? "command" : "user");
    }
  }

  /** Looks again for as long as unlocking the folders that a command locked brings others to light. */
  async #surveyUnlocked(): Promise<Survey> {
    const tried = new Set<string>();
    // Only a command can have locked a folder there, and while it stays hidden it cannot be deleted.
    const isPrivate = this.#layout.isExposed === false;
    for (;;) {
      const survey = await this.survey();
      const done = this.#occupants.filter((each) => !each.isBusy);
      const locked = survey.locked.filter(
        (path) => !tried.has(path) && (isPrivate || done.some((each) => each.canWrite(path))),
      );
      if (locked.length === 0) return survey;
      for (const folder of locked) {
        tried.add(folder);
        unlock(folder);
      }
    }
  }

  /** A build or a test may make protected files deep in the tree and delete them again, so these wait for its end. */
  #canWait(path: string): boolean {
    const { root, repository, protected: named } = this.#layout;
    const places = [...named, repository?.git ?? join(root, ".git")];
    if (this.#baseline.has(path) || places.some((place) => isWithin(place, path))) return false;
    return this.#occupants.every((each) => each.isBusy || !each.canWrite(path));
  }

  /** Code that git has brought in may import files that were not protected before. Gives whether it does. */
  #followImports(survey: Survey): boolean {
    if (!this.#mayImportMore) return false;
    this.#mayImportMore = false;
    const known = this.#layout.protected;
    const added = this.#options
      .layout()
      .protected.filter((path) => !known.includes(path) && canLift(survey, path));
    this.#layout = { ...this.#layout, protected: [...known, ...added] };
    return added.length > 0;
  }

  /** Accepts what can stay, and gives the rest. */
  async #findPlanted(trustsQuiet = true): Promise<Difference[]> {
    const occupants = this.#occupants;
    const wasQuiet = occupants.map((each) => each.listen());
    const survey = await this.#surveyUnlocked();
    this.#options.onSurvey?.(survey);
    this.#recheckCovers();
    const found = this.#baseline.compare(survey, occupants);
    const canHide = (each: Occupant): boolean => survey.locked.some((path) => each.canWrite(path));
    const isSuspect = (each: Occupant, index: number): boolean =>
      !trustsQuiet || !wasQuiet[index]?.() || canHide(each);
    const suspects =
      found.length > 0 || this.#ledgers.hasNewTips(survey.tips) ? occupants.filter(isSuspect) : [];
    this.#noteTips(survey, suspects);

    const { innocent, doubtful } = this.#baseline.attribute(found, suspects, this.#options.isApproved);
    const due = doubtful.filter(({ path }) => !this.#canWait(path));
    const around = { gitFolders: survey.gitFolders, writable: [this.#layout.root, ...this.#beyond] };
    using provenance = new Provenance(survey.gitFolders, this.#ledgers);
    const { vouched, planted } = await sortOut(due, around, provenance);
    this.#baseline.accept([...innocent, ...vouched]);
    this.#mayImportMore ||= found.length > 0 && occupants.some((each) => each.usesGit);
    return planted.length === 0 && this.#followImports(survey) ? this.#findPlanted(false) : planted;
  }

  /** When git replaces a file in one sandbox, the others lose their mounts on it. */
  #recheckCovers(): void {
    for (const git of this.#occupants.filter((each) => each.usesGit)) {
      for (const each of this.#occupants) if (each !== git) each.recheckCovers((path) => git.canWrite(path));
    }
  }

  /** What is still there at a second look, and after git has finished: its unfinished work looks like a planted file. */
  async #confirm(first: Difference[]): Promise<Difference[]> {
    const folders = [this.#layout.root, ...this.#beyond];
    const start = Date.now();
    let planted = first;
    const isInGrace = (): boolean =>
      Date.now() - start < (planted.some(isUrgent) ? URGENT_GRACE_MS : GIT_GRACE_MS);
    while (planted.length > 0 && isInGrace()) {
      const isEarly = await isGitAtWork(folders);
      if (isEarly) await Bun.sleep(RETRY_MS);
      const earlier = new Set(planted.map(({ path }) => path));
      planted = await this.#findPlanted();
      if (!isEarly && planted.some(({ path }) => earlier.has(path)) && !(await isGitAtWork(folders))) break;
    }
    return planted;
  }

  async #undo(planted: Difference[]): Promise<void> {
    const writers = this.#occupants.filter((each) => planted.some(({ path }) => each.canWrite(path)));
    await Promise.all(writers.map((each) => each.haltUnlessInGit()));
    // Links go first, since what one leads to is protected only through it.
    const undone = planted.some(isLink) ? await this.#undoOnce(isLink) : [];
    // Twice, since what git brought in beside a planted file may import more.
    undone.push(...(await this.#undoOnce()), ...(await this.#undoOnce()));
    if (undone.length > 0) writers.at(-1)?.onUndone(undone);
  }

  async #undoOnce(isDue: (difference: Difference) => boolean = () => true): Promise<Undone[]> {
    const planted = (await this.#findPlanted()).filter(isDue);
    // What could not be read cannot be put back.
    this.#baseline.accept(
      planted.filter(({ before }) => before?.kind === "other").map(({ path }) => ({ path })),
    );
    return undo(planted, this.#options.stateFolder, (error) => this.#fail(error));
  }

  async #haltAll(reason: string): Promise<void> {
    await Promise.all(this.#occupants.map((each) => each.halt(reason)));
  }

  #fail(error: unknown): void {
    this.#options.warn(`Protected files could not be checked: ${describeError(error)}`);
  }
}
