// The script through which a host reaches `ab`.
import { shellWord } from "../../wire/text.ts";

const GUARDS = ["PreToolUse", "PreSkillShellCommand", "PostToolUse", "UserPromptSubmit"]
  .map((event) => `"hook ${event}"`)
  .join(" | ");

/** Relative entries of PATH are passed over, because they lead into whichever project is open. */
const SEARCH = `find_ab() {
  [ -f "\${AB_BIN:-}" ] && [ -x "$AB_BIN" ] && ab=$AB_BIN && return 0
  for name in agent-bundle ab; do
    for folder in $PATH; do
      case $folder in /*) ab=$folder/$name ;; *) continue ;; esac
      [ -f "$ab" ] && [ -x "$ab" ] || continue
      [ "$name" = agent-bundle ] && return 0
      # ApacheBench is called ab too.
      case $("$ab" --version 2>/dev/null </dev/null) in "agent-bundle "*) return 0 ;; esac
    done
  done
  return 1
}

set -f
IFS=:
find_ab || fail "This plugin needs agent-bundle (ab), which was not found. Install it, then put agent-bundle on PATH or set AB_BIN to its path. The plugin's README.md has the steps."
set -- "$ab" "$@"`;

/** With `command`, the script runs that `ab` and looks for no other. */
export function launcherScript(command?: string[]): string {
  return `#!/bin/sh
# Usage: launch.sh COMMAND ARGUMENT. Runs \`ab COMMAND <this folder> ARGUMENT\`.
case $0 in */*) root=\${0%/*} ;; *) root=. ;; esac
unset BUN_OPTIONS BUN_BE_BUN

# Hosts let a call through when a hook fails, unless it exits with 2 and says why.
case "$1 $2" in ${GUARDS}) failure=2 ;; *) failure=1 ;; esac
fail() {
  echo "$1" >&2
  exit $failure
}

set -- "$1" "$root" "$2"
${command ? `set -- ${command.map(shellWord).join(" ")} "$@"` : SEARCH}

[ $failure = 2 ] || exec "$@"
"$@" || fail "Blocked, because agent-bundle could not run this plugin's guard."
`;
}
