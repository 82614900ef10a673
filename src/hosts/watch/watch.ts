// A host's sandbox is set up once, and covers only what exists then. So `ab` watches the project while the host runs:
// it reviews new protected files as it does for its own sandbox, and notes new secret files.
import { join } from "node:path";
import { isWithin } from "../../bundle/files.ts";
import { Guard } from "../../sandbox/guard/guard.ts";
import type { Undone } from "../../sandbox/guard/undo.ts";
import { noteAbout, warningAbout } from "../../sandbox/guard/wording.ts";
import { inspect } from "../../sandbox/paths.ts";
import { distrustFolder } from "../../sandbox/programs.ts";
import type { Survey } from "../../sandbox/survey.ts";
import type { Layout } from "../../sandbox/types.ts";
import { temporary } from "../../system/children.ts";
import { newId } from "../../system/ids.ts";
import { makePrivateFolder } from "../../system/private-files.ts";
import type { Watched } from "../adapter.ts";
import type { Attachment } from "../plugin/plugin.ts";
import { hostOccupant, isPlaceholder } from "./occupant.ts";
import { isWritten, leaveNote, linkSecrets, secretsFolder } from "./record.ts";

/** How often to look whether the host has come to rest. A change after that is known to be the user's. */
const LISTEN_MS = 1000;

interface Watch extends Watched {
  /** Reviews for the last time. Gives what was undone during the run, in words. */
  close(): Promise<string[]>;
}

export async function watchProject(layout: Layout, { home, sourceRoot }: Attachment): Promise<Watch> {
  distrustFolder(layout.root);
  const folder = join(home, "hosts", "runs", newId("watch"));
  const removeFolder = temporary(folder);
  makePrivateFolder(secretsFolder(folder));
  const warnings: string[] = [];
  let first: Survey | undefined;

  const isNewSecret = (path: string): boolean =>
    !first?.hidden.has(path) &&
    isWithin(layout.root, path) &&
    !!inspect(path)?.isFile() &&
    !isPlaceholder(path);
  function onUndone(undone: Undone[]): void {
    warnings.push(warningAbout(layout.root, undone));
    leaveNote(folder, noteAbout(layout.root, undone, false));
  }
  const guard = new Guard({
    layout: () => layout,
    home,
    stateFolder: home,
    warn: (message) => warnings.push(message),
    isApproved: (path) => isWritten(folder, path),
    onSurvey: ({ hidden, denied }) => linkSecrets(folder, [...hidden.difference(denied)].filter(isNewSecret)),
  });
  // Under `ab dev` the user is writing the bundle.
  const exempt = sourceRoot ? layout.protected.filter((path) => isWithin(sourceRoot, path)) : [];
  // Git has to read the rest of the repository.
  const occupant = await guard.admit(layout.repository ? [layout.repository.top] : [], async (_, survey) => {
    first = survey;
    return Object.assign(hostOccupant(layout, survey, exempt, onUndone), { survey });
  });
  const timer = setInterval(() => guard.reviewSoon(), LISTEN_MS).unref();

  return {
    survey: occupant.survey,
    folder,
    async close() {
      clearInterval(timer);
      await guard.release(occupant);
      await guard.close();
      removeFolder();
      return warnings;
    },
  };
}
