import { describe, expect, test } from "bun:test";
import { calling, oneShot, quoteResults } from "../support/agent.ts";

const TRUSTED = { "policies/approval.json": { policy: "trusted" } };
const MISSING = calling("read", { path: "missing.txt" });
const FAILING = calling("bash", { command: "echo 1 test failed; false" });
const bash = (command) => calling("bash", { command });
const times = (count, steps) => Array.from({ length: count }, (_, n) => steps(n)).flat();
const isWarned = ({ last }) => last.text.includes("has failed in the same way");

describe.concurrent("a failing call that is repeated", () => {
  test("brings a warning, then ends the turn with the cause, and the next turn starts afresh", async () => {
    using s = oneShot([MISSING], TRUSTED);
    const { code, stderr } = await s.run("Go");
    expect(code).toBe(1);
    expect(stderr).toMatch(/kept repeating a call of read that fails: .*missing\.txt/);
    await s.run("Again", ["--continue"]);
    expect(s.model.requests.map(isWarned)).toEqual(times(2, () => [false, false, false, true, true]));
    expect(s.model.refusals).toEqual([]);
  });

  test.each([
    ["in turn with another", times(10, () => [MISSING, FAILING]), 6],
    ["with only a look in between", times(10, () => [FAILING, calling("glob", { pattern: "*" })]), 9],
    ["with another duration each time", [bash('echo "failed in 0.$RANDOM s"; false')], 5],
    ["many times in each step", [{ calls: times(8, () => MISSING.calls) }], 5],
    ["of a tool that does not exist", [calling("nothing")], 5],
  ])("%s is stopped too, after a warning", async (_, steps, requests) => {
    using s = oneShot(steps, TRUSTED);
    expect(await s.run("Go")).toMatchObject({ code: 1, stderr: expect.stringContaining("kept repeating") });
    expect([s.model.requests.length, s.model.requests.some(isWarned)]).toEqual([requests, true]);
  });

  test.each([
    ["after an edit", times(6, (n) => [calling("write", { path: "a", content: `${n}` }), FAILING])],
    ["after a pause", times(6, () => [bash("sleep 0"), FAILING])],
    ["with a pause of its own", times(6, () => bash("sleep 0; false"))],
    ["with news each time", times(6, () => bash("echo x >> log; wc -l log; false"))],
  ])("%s is left alone", async (_, steps) => {
    using s = oneShot([...steps, "Done"], TRUSTED);
    expect((await s.run("Go")).stdout).toBe("Done\n");
    expect(s.model.requests.some(isWarned)).toBe(false);
  });

  test("by a subagent fails its task, and its parent goes on", async () => {
    const parent = (request) =>
      request.last.role === "tool"
        ? quoteResults(request)
        : calling("task", { agent: "helper", prompt: "Go" });
    using s = oneShot((request) => (request.system.startsWith("Help.") ? MISSING : parent(request)), {
      "subagents/helper.md": "---\ndescription: Helps\n---\nHelp.",
      ...TRUSTED,
    });
    expect(await s.run("Go")).toMatchObject({ code: 0, stdout: expect.stringContaining("kept repeating") });
  });
});
