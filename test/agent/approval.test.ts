import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { createPolicy } from "../../src/agent/pipeline/policy.ts";
import { assessCommand } from "../../src/tools/builtin/shell/line.ts";
import { assessUrl } from "../../src/tools/builtin/web/url.ts";

const policyOf = (bundle, operator) =>
  createPolicy(
    { policy: "strict", allow: [], ask: [], deny: [], ...bundle },
    { maxApproval: "trusted", allow: [], ...operator },
  );
const judgeLine = (policy, line, granted = []) => policy.decide("bash", assessCommand(line, true), granted);

describe("policies", () => {
  test.each([
    ["strict", "allow ask ask ask"],
    ["trusted", "allow allow allow ask"],
    ["autopilot", "allow allow allow allow"],
  ])("%s", (approval, expected) => {
    const policy = policyOf({}, { approval });
    const decisions = ["none", "low", "medium", "high"].map(
      (risk) => policy.decide("x", { risk }, []).decision,
    );
    expect(decisions.join(" ")).toBe(expected);
  });

  test("deny beats ask, and ask beats allow", () => {
    const policy = policyOf(
      { allow: ["*"], ask: ["mcp__*"], deny: ["mcp__a__*", "bash(rm *)"] },
      { allow: ["*"] },
    );
    const decide = (tool, more) => policy.decide(tool, { risk: "low", ...more }, [tool]).decision;
    expect(["mcp__a__x", "mcp__b__x", "read"].map((tool) => decide(tool))).toEqual(["deny", "ask", "allow"]);
    expect(decide("mcp__a__x", { risk: "none" })).toBe("deny");
    expect(decide("mcp__cut_1234", { fullName: "mcp__a__long" })).toBe("deny");
    expect([policy.forbids("mcp__a__x"), policy.forbids("bash")]).toEqual([true, false]);
  });

  test("the ceiling caps the bundle's policy and allow rules, and says so", () => {
    const policy = policyOf({ policy: "autopilot", allow: ["bash", "fetch"] });
    expect(policy.effective).toMatchObject({ policy: "trusted", allow: ["bash"] });
    expect(policy.notices).toEqual([expect.stringContaining("autopilot"), expect.stringContaining("fetch")]);
    expect(judgeLine(policy, "rm -rf x")).toEqual({
      decision: "ask",
      isCapped: true,
      reason: expect.stringContaining("--max-approval"),
      rules: ["bash(rm -rf x)"],
    });
    expect(judgeLine(policyOf({ allow: ["bash"] }, { maxApproval: "strict" }), "ls").decision).toBe("ask");
  });

  test("the operator's own choices are not capped", () => {
    expect(judgeLine(policyOf({}, { maxApproval: "strict", allow: ["bash(rm *)"] }), "rm x").decision).toBe(
      "allow",
    );
  });

  test("a malformed --allow is a usage error", () => {
    expect(() => policyOf({}, { allow: ["bash(ls"] })).toThrow(expect.objectContaining({ code: "USAGE" }));
  });

  test("a rule for a URL is not dodged by its spelling", () => {
    const policy = policyOf({ deny: ["fetch(https://a.example/*)"] }, { approval: "autopilot" });
    for (const url of ["HTTPS://A.example:443", "http://a.example./x", "https://a.example:8443/x"]) {
      expect(policy.decide("fetch", assessUrl(url), []).decision).toBe("deny");
    }
  });
});

/** Ways to run a command other than by writing it plainly. */
const DISGUISES = [
  ...["git status && %", "git log | %", "git log; %", "git log\n%", "% &", "(%)", "{ %; }", "! %", "time %"],
  ...[
    "git log $(%)",
    'git log "$(%)"',
    "git log `%`",
    "git log <(%)",
    "git log ${a:-$(%)}",
    "git log $((1+$(%)))",
  ],
  ...[
    "git log <<E\n$(%)\nE",
    "git log <<< $(%)",
    "git log > $(%)",
    "A=$(%) git log",
    "a=($(%))",
    "[[ $(%) ]]",
  ],
  ...[
    "if git log; then %; fi",
    "for a in 1; do %; done",
    "case a in a) %;; esac",
    "git() { %; }",
    "coproc %",
  ],
  ...[
    "A=1 %",
    "env -i A=1 %",
    "command %",
    "exec %",
    "nohup %",
    "timeout -s KILL 5 %",
    "nice -n5 %",
    "sudo -u a %",
  ],
  ...[
    "xargs -n 1 %",
    "find . -exec % ';'",
    "sh -c '%'",
    "bash -euo pipefail -c '%'",
    "eval '%'",
    "trap '%' EXIT",
  ],
  ...["env nice /bin/sh -lc 'git log; %'", "git log `echo \\`%\\``"],
];
const disguised = (command) => DISGUISES.map((template) => template.replace("%", command));

const UNKNOWABLE = [
  ...["git log; (", "git log $(if)", 'git log "', "$A x", "$(echo touch) x", "{touch,x}", "/bin/touc? x"],
  ...[
    "echo touch x | sh",
    "bash <<< 'touch x'",
    'sh -c "$A"',
    "eval $A",
    "env -S 'touch x'",
    "source <(echo touch x)",
  ],
  ...[
    "xargs -I{} {} x",
    "test -v 'a[$(touch x)]'",
    "timeout $A x",
    "echo touch x | xargs env",
    `${"(".repeat(5000)}touch x`,
  ],
];

describe("shell lines", () => {
  const gitOnly = policyOf({}, { allow: ["bash(git *)"] });
  const noTouch = policyOf({ deny: ["bash(touch *)", "bash(git push*)"] }, { approval: "autopilot" });

  test.each([
    "git status",
    "git log | git stripspace",
    'git commit -m "a; touch x"',
    "git log 2>&1 >/dev/null",
    "git log # ; touch x",
    "git log '$(touch x)'",
    "git log <<'E'\n$(touch x)\nE",
  ])("bash(git *) allows %j", (line) => expect(judgeLine(gitOnly, line).decision).toBe("allow"));

  test.each(
    [
      ...disguised("touch x"),
      ...UNKNOWABLE,
      ...["git log > x", "{ git log; } >> x", "git log >& x", "git log < x", "./git log", "PAGER=x git log"],
      ...[
        "PATH=.; git log",
        "for PATH in .; do git log; done",
        "git log ${PATH:=.}",
        "git log ${a@P}",
        "git log $((a))",
      ],
    ].map((line) => [line.slice(0, 60), line]),
  )("bash(git *) does not allow %j, but the rules offered do", (_, line) => {
    const { decision, rules } = judgeLine(gitOnly, line);
    expect(decision).toBe("ask");
    expect(judgeLine(gitOnly, line, rules).decision).toBe("allow");
  });

  test.each([
    ...disguised("touch x"),
    ...[
      "/usr/bin/touch x",
      "'touch' x",
      't""ouch x',
      "\\touch x",
      "$'\\x74ouch' x",
      "tou\\\nch x",
      "touch\tx",
    ],
    ...["git 'push'", "git -C . -c a=b push"],
  ])("a deny rule stops %j", (line) => expect(judgeLine(noTouch, line).decision).toBe("deny"));

  test.each(UNKNOWABLE.map((line) => [line.slice(0, 60), line]))(
    "%j is high-risk, and never passes a deny rule unasked",
    (_, line) => {
      expect(assessCommand(line, true).risk).toBe("high");
      expect(judgeLine(noTouch, line).decision).not.toBe("allow");
    },
  );

  test.each([
    ...disguised("rm -rf x"),
    "git reset --hard",
    "git -C a push -f",
    "git push origin +main",
    "find . -delete",
  ])("%j is destructive", (line) => expect(assessCommand(line, true).risk).toBe("high"));

  test.each([
    "ls *.ts",
    "echo rm -rf x",
    "git push",
    "git reset HEAD",
    "[ -f a ] && bash a.sh",
    "command -v rm",
    "env",
    "i=$((i+1))",
    "find . -name '*.ts' -exec wc -l {} +",
    "ls | xargs -I{} wc {}",
    "A=$B ls",
    "export A=$(pwd)",
    "~/bin/x",
  ])("%j is of medium risk", (line) => expect(assessCommand(line, true).risk).toBe("medium"));

  test("always for a command with a star allows nothing else", () => {
    const { rules } = judgeLine(policyOf(), "ls * && cat a");
    expect(rules).toEqual(["bash(ls \\*)", "bash(cat a)"]);
    expect(judgeLine(policyOf(), "ls /etc", rules).decision).toBe("ask");
  });

  test("always for a line that does nothing does not allow all of bash", () => {
    expect(judgeLine(policyOf(), "# hello").rules).toEqual(["bash(:)"]);
  });

  test("no nesting of disguises gets a command past either kind of rule", () => {
    const nested = fc.array(fc.constantFrom(...DISGUISES.filter((text) => !/['`\n]|<</.test(text))), {
      minLength: 1,
      maxLength: 4,
    });
    fc.assert(
      fc.property(nested, (templates) => {
        const line = templates.reduce(
          (inner, outer) => outer.replace("%", () => `eval ${Bun.$.escape(inner)}`),
          "touch x",
        );
        expect(judgeLine(gitOnly, line).decision).toBe("ask");
        expect(judgeLine(noTouch, line).decision).not.toBe("allow");
      }),
      { seed: 3, numRuns: 300 },
    );
  });
});
