// The official Python client of each protocol. They check what they get more strictly than those for JavaScript.
import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import { AB, makeBundle, runAb } from "../../support/ab.ts";
import { MODELS } from "../../support/mocks/mock-model.ts";
import { describePython, PYTHON } from "../../support/python.ts";
import { FILES, team, WRITE } from "../front-ends-support.ts";

const app = await team();
afterAll(() => app[Symbol.asyncDispose]());

describePython("Python clients", () => {
  test("openai parses a Pydantic model, and the others approve a call", async () => {
    const editor = [AB, "agent", "--acp", "--bundle", makeBundle(FILES), "--model", MODELS.anthropic];
    const args = [join(import.meta.dir, "python-clients.py"), app.url, app.alice, WRITE, ...editor];
    const { stdout, stderr, code } = await runAb(args, { binary: PYTHON, env: app.model.env });
    expect(code, stderr).toBe(0);
    const wrote = "Result: Wrote 5 bytes to note.txt.";
    expect(JSON.parse(stdout)).toEqual({
      with_openai: ["tea-1", 2],
      with_mcp: [wrote, wrote],
      with_a2a: ["TASK_STATE_INPUT_REQUIRED", wrote],
      with_ag_ui: wrote,
      with_acp: ["end_turn", "hello"],
    });
  });
});
