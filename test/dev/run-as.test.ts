import { afterAll, expect, test } from "bun:test";
import { runAb, scratch } from "../support/ab.ts";
import { startDev, toolSource } from "../support/dev.ts";
import { CALLS, HOST_NAMES, hostEnv } from "../support/hosts.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";

const dev = await startDev({
  "policies/approval.json": { policy: "trusted" },
  "tools/probe.ts": toolSource(
    'if (input.how === "fail") throw new Error("MARK_threw"); return `MARK_ran_${input.how}`;',
  ),
  "hooks/tool/before.ts": `export default ({ toolName, toolInput: { how }, host }) => {
    if (how === "deny") return { outcome: "deny", reason: "MARK_denied_" + toolName + "_in_" + host };
    if (how === "crash") throw new Error("MARK_crashed");
    if (how === "change") return { outcome: "continue", updatedInput: { how: "changed" }, additionalContext: "MARK_before" };
  };`,
  "hooks/tool/after.ts": `export default ({ toolInput: { how }, toolResponse }) =>
    how === "withhold"
      ? { outcome: "deny", reason: "MARK_withheld" }
      : { outcome: "continue", additionalContext: "MARK_saw_" + /MARK_(\\w+)/.exec(toolResponse)[1] };`,
});
afterAll(() => dev.stop());

const CASES = ["plain", "deny", "crash", "change", "withhold", "fail"];
const marksIn = (value) => [...new Set(JSON.stringify(value).match(/MARK_\w+/g))].sort();

test.each(HOST_NAMES)(
  "a tool that is run as %s gives what the real host's model reads",
  async (host) => {
    const calls = CASES.map((how) => ({ calls: [CALLS[host].mcp("bundle", "probe", { how })] }));
    const model = startMockModel(
      ({ messages }) => calls[messages.filter(({ role }) => role === "tool").length] ?? "Done.",
    );
    const cwd = scratch({});
    const real = await runAb(["agent", "--bundle", dev.bundle, "--trust", "--host", host, "-p", "Go"], {
      cwd,
      env: hostEnv(model, cwd),
    });
    await model.stop();
    expect(real.stdout).toContain("Done.");

    // Each request adds what came of one call to the one before.
    const known = [[], ...model.requests.filter(({ last }) => last.role === "tool").map(marksIn)];
    const read = CASES.map((_, place) => known[place + 1].filter((mark) => !known[place].includes(mark)));
    const simulated = [];
    for (const how of CASES)
      simulated.push(marksIn((await dev.invoke("tool:bundle/probe", { how }, { host })).result));
    expect(simulated).toEqual(read);
    expect(read.slice(0, 5)).toEqual([
      ["MARK_ran_plain", "MARK_saw_ran_plain"],
      [`MARK_denied_probe_in_${host}`],
      ["MARK_crashed"],
      ["MARK_before", "MARK_ran_changed", "MARK_saw_ran_changed"],
      ["MARK_withheld"],
    ]);
  },
  120_000,
);
