// Servers written in Python, against the compiled binary.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, ROOT, runAb, spawnAb, until } from "../support/ab.ts";
import { MODELS, startMockModel } from "../support/mocks/mock-model.ts";
import { freePort } from "../support/processes.ts";
import { describePython, PYTHON, UV_ENV } from "../support/python.ts";
import { answering, closeAfterEach, closeLater, remote, setUp } from "./support.ts";

closeAfterEach();

const SERVER = join(import.meta.dir, "python-server.py");

/** Has the model make the calls, and gives their results. */
async function resultsOf(files, calls, env) {
  const model = startMockModel([{ calls }, "Done."]);
  closeLater(model.stop);
  const args = ["agent", "-p", "Go", "--bundle", makeBundle(files), "--model", MODELS.anthropic];
  const { code, stderr } = await runAb([...args, "--allow", "mcp__*"], { env: { ...model.env, ...env } });
  expect(code, stderr).toBe(0);
  const [, asked, ...results] = model.requests.at(-1).messages;
  return asked.calls.map(({ id }) => results.find(({ callId }) => callId === id).text);
}

describePython("Python servers", () => {
  test("those in the manual are installed from the operator's registry, into an empty cache", async () => {
    const section = readFileSync(join(ROOT, "docs/reference/mcp.md"), "utf8").split("### Python servers")[1];
    const [config, code] = [...section.matchAll(/^```\w+\n(.*?)^```/gms)].map((match) => match[1]);
    const { mcpServers } = JSON.parse(config);
    // Other tests run beside this one.
    for (const server of Object.values(mcpServers)) server.timeout = 100_000;
    const calls = [
      { tool: "mcp__time__get_current_time", args: { timezone: "Asia/Tokyo" } },
      { tool: "mcp__shop__price", args: { cups: 3 } },
    ];
    const results = await resultsOf({ "mcp.json": { mcpServers }, "shop.py": code }, calls, UV_ENV);
    expect(results).toEqual([expect.stringContaining("+09:00"), "7.5"]);
  });

  test("the server decides which text fits a pattern or a format", async () => {
    const mcpServers = { shop: { command: PYTHON, args: [SERVER, "mcp"] } };
    const at = "2030-01-01T02:00:00";
    const calls = [{ name: "Zoë", at }, { name: "Z Z", at }, {}].map((args) => ({
      tool: "mcp__shop__book",
      args,
    }));
    const [fits, misfit, missing] = await resultsOf({ "mcp.json": { mcpServers } }, calls);
    expect(JSON.parse(fits)).toEqual({ name: "Zoë", cups: 2 });
    expect(misfit).toContain("String should match pattern");
    expect(missing).toStartWith("Invalid input for mcp__shop__book");
  });

  test.each(["mcp", "fastmcp"])(
    "a tool of %s can ask the user over HTTP, at its second call",
    async (framework) => {
      const port = freePort();
      const env = { FASTMCP_CHECK_FOR_UPDATES: "off" };
      const child = spawnAb([SERVER, framework, String(port)], { binary: PYTHON, env });
      closeLater(() => child.kill("SIGKILL"));
      await until(() => fetch(`http://127.0.0.1:${port}`).catch(() => undefined), 100_000);
      const { call } = setUp([remote("shop", `http://127.0.0.1:${port}/mcp`)]);

      const failure = await call("mcp__shop__greet").catch((error) => error);
      expect(failure.hint).toContain("call it again");
      const updates = [];
      const { ask } = answering(true, "Ann", "");
      const progress = (update) => updates.push(update);
      expect(await call("mcp__shop__greet", {}, { ask, progress })).toEndWith("1 for Ann");
      expect(updates).toEqual([{ completed: 1, total: 2, message: "Asking" }]);
    },
  );
});
