import { join } from "node:path";
import { BUNDLE_FILES, isWithin } from "../files.ts";
import { LIMITS } from "../limits.ts";
import type { Plugin } from "../plugin/plugin.ts";
import type { Entry, Reader } from "../read/reader.ts";

const SKILL_MD = "SKILL.md";
const PASSED_OVER = new Set([".git", "node_modules"]);

interface Folder {
  file: string;
  real: string;
  depth: number;
  isInSkill: boolean;
}

/** Every SKILL.md under skills/, the shallowest first. Each real folder is entered once, so symlinks cannot loop. */
export function findSkillFiles(reader: Reader, plugin?: Plugin): Entry[] {
  const named = (plugin?.paths("skills") ?? []).map((path) => path.replace(/\/SKILL\.md$/, ""));
  // A plugin may be one skill.
  const whole = plugin && reader.find(SKILL_MD, "file");
  const found: Entry[] = whole ? [whole] : [];
  const entered = new Set<string>();
  const isNew = (path: string): boolean => !isWithin(BUNDLE_FILES.SKILLS_DIR, path) && path !== ".";
  const plain = [BUNDLE_FILES.SKILLS_DIR, ...new Set(named.filter(isNew))].flatMap((file): Folder[] => {
    const top = reader.find(file, "folder");
    return top ? [{ file, real: top.target ?? join(reader.root, file), depth: 1, isInSkill: false }] : [];
  });
  // Linked folders wait, so that a skill which is also there in its own right is found under its own path.
  const linked: Folder[] = [];

  const enter = ({ file, real, depth, isInSkill }: Folder): void => {
    const listing = reader.list(file);
    const isSkill = listing.some(({ name }) => name === SKILL_MD);
    for (const listed of listing) {
      if (PASSED_OVER.has(listed.name)) continue;
      const isSkillFile = listed.name === SKILL_MD;
      const entry = reader.follow(file, listed, isSkillFile ? "unreadable-file" : "skipped-symlink");
      if (!entry) continue;
      if (isSkillFile) found.push(entry);
      else if (entry.type !== "folder") {
        if (!isSkill && !isInSkill) checkStrayFile(reader, entry.file, listed.name, depth);
      } else if (entry.target && isWithin(entry.target, real)) {
        reader.report(
          "skipped-symlink",
          { file: entry.file },
          "this symlink makes a loop, so it is not followed",
        );
      } else {
        (entry.target ? linked : plain).push({
          file: entry.file,
          real: entry.target ?? join(real, listed.name),
          depth: depth + 1,
          isInSkill: isInSkill || isSkill,
        });
      }
    }
  };

  for (let [nextPlain, nextLinked] = [0, 0]; found.length <= LIMITS.skills; ) {
    const folder = nextPlain < plain.length ? plain[nextPlain++] : linked[nextLinked++];
    if (!folder) return found;
    const place = { file: folder.file };
    if (folder.depth > LIMITS.depth) {
      reader.report("over-limit", place, `folders nest deeper than the limit of ${LIMITS.depth} levels`);
    } else if (!entered.has(folder.real)) {
      entered.add(folder.real);
      enter(folder);
    } else if (!folder.isInSkill) {
      reader.report("skipped-symlink", place, "this folder has been read under another path already");
    }
  }
  reader.report(
    "over-limit",
    { file: BUNDLE_FILES.SKILLS_DIR },
    `there are more skills than the limit of ${LIMITS.skills}`,
  );
  return [];
}

/** A Markdown file that belongs to no skill may have been meant as one. */
function checkStrayFile(reader: Reader, file: string, name: string, depth: number): void {
  if (/^skills?\.(md|markdown)(\.md|\.txt)?\s*$/i.test(name)) {
    reader.report("misnamed-file", { file }, "this file is not read", `did you mean "${SKILL_MD}"?`);
  } else if (depth === 1 && name.endsWith(".md") && !/^[A-Z_-]+\./.test(name)) {
    const hint = `a skill is a folder: move it to ${file.slice(0, -".md".length)}/${SKILL_MD}`;
    reader.report("misnamed-file", { file }, "this file is not read", hint);
  }
}
