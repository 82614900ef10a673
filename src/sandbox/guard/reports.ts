// Texts that one process leaves in a folder for another, because it has nobody to tell.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../bundle/files.ts";
import { newId } from "../../system/ids.ts";
import { writePrivateFile } from "../../system/private-files.ts";
import { unlessGone } from "../processes.ts";

export function leaveReport(folder: string, text: string): void {
  writePrivateFile(join(folder, `${newId("report")}.txt`), text);
}

/** Each is given once. */
export function takeReports(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => name.endsWith(".txt"))
    .flatMap((name) => {
      const report = unlessGone(() => readFileSync(join(folder, name), "utf8"));
      rmSync(join(folder, name), { force: true });
      return report ?? [];
    });
}
