// Matching many lines at once is far quicker than splitting them, and shows when none of them matches.
import { parseRegExpLiteral, visitRegExpAST } from "@eslint-community/regexpp";

/** Whether a match stays near its line. Otherwise it could depend on the next, or take far longer on a block. */
function isLocal(regex: RegExp): boolean {
  let isSafe = true;
  const checkAtom = ({ raw }: { raw: string }): void => {
    isSafe &&= !new RegExp(raw, regex.flags).test("\n");
  };
  try {
    visitRegExpAST(parseRegExpLiteral(regex), {
      onAssertionEnter: ({ kind }) => (isSafe &&= !kind.startsWith("look")),
      onModifiersEnter: () => (isSafe = false),
      onCharacterClassEnter: checkAtom,
      onCharacterSetEnter: checkAtom,
    });
    return isSafe;
  } catch {
    return false;
  }
}

const known = new WeakMap<RegExp, RegExp | undefined>();

/** A pattern that matches a block if this one matches any of its lines. */
export const blockPattern = (regex: RegExp): RegExp | undefined =>
  known.getOrInsertComputed(regex, () => (isLocal(regex) ? new RegExp(regex, `${regex.flags}m`) : undefined));
