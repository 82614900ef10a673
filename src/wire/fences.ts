// Markdown's fenced code blocks.

/** A fence may follow a list's marker. Backticks with more of them on their line are inline code. */
const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})(.*)/s;

/** The fence that is open after a line, given the one before it. Only a bare fence at least as long closes one. */
export function fenceAfter(line: string, open: string | undefined): string | undefined {
  const [, fence, rest = ""] = FENCE.exec(line) ?? [];
  if (!open) return fence;
  return fence?.startsWith(open) && rest.trim() === "" ? undefined : open;
}
