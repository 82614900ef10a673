// What is particular to the Seatbelt backend, through the compiled binary.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, startAb, until } from "../../support/ab.ts";
import { calling, oneShot, quoteResults } from "../../support/agent.ts";
import { describeWith } from "../../support/programs.ts";

const SEATBELT = { AB_TEST_SEATBELT: "1" };
const AUTOPILOT = ["--approval", "autopilot"];

/** Runs commands one by one, and prints the last one's result. */
async function run(commands, { flags = AUTOPILOT, files, env = () => ({}) } = {}) {
  using agent = oneShot([...commands.map((command) => calling("bash", { command })), quoteResults], files);
  const result = await agent.run("go", flags, { env: { ...agent.env, ...SEATBELT, ...env(agent) } });
  return { ...result, cwd: agent.cwd };
}

const doctor = async (env) =>
  (await runAb(["doctor"], { cwd: makeBundle(), env: { ...SEATBELT, ...env } })).stdout;

describeWith("bwrap", "under Seatbelt", () => {
  test("a command is high-risk, and doctor says why", async () => {
    const { code, cwd } = await run(["touch a"], { flags: ["--approval", "trusted"] });
    expect([code, existsSync(join(cwd, "a"))]).toEqual([3, false]);
    expect(await doctor()).toMatch(/Seatbelt confines commands, but each is high-risk.*never been tested/s);
  });

  test("a command is confined, unless --no-sandbox is set", async () => {
    const read = [`cat ${scratch({ a: "canary" })}/a`];
    expect((await run(read)).stdout).toContain("No such file");
    expect((await run(read, { flags: [...AUTOPILOT, "--no-sandbox"] })).stdout).toBe("canary\n");
  });

  test("$TMPDIR lasts from one command to the next, and is then deleted", async () => {
    const { stdout } = await run(["echo $TMPDIR > $TMPDIR/note", "cat ~/note"]);
    expect(stdout).toContain("ab-sandbox-");
    expect(existsSync(stdout.trim())).toBe(false);
  });

  test("`ab serve` does not offer bash", async () => {
    using agent = oneShot(["hi"]);
    const server = await startAb(["serve", "--bundle", agent.bundle], { env: { ...agent.env, ...SEATBELT } });
    await fetch(new URL("/v1/chat/completions", server.url), {
      method: "POST",
      headers: { authorization: `Bearer ${server.token}`, "content-type": "application/json" },
      body: JSON.stringify({ model: "test-agent", messages: [{ role: "user", content: "go" }] }),
    }).then((response) => response.text());
    const names = agent.model.requests[0].tools.map((tool) => tool.name ?? tool);
    expect([names.includes("read"), names.includes("bash")]).toEqual([true, false]);
    await until(() => /the bash tool is off.*Seatbelt/.test(server.stderr()));
    await server.stop();
  });

  test("a list of hosts gives no network, and the user is told", async () => {
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("hi") });
    const { stdout, stderr } = await run([`: <>/dev/tcp/127.0.0.1/${server.port}`], {
      files: { "policies/sandbox.json": { network: ["registry.test"] } },
      flags: [...AUTOPILOT, "--allow-net", `127.0.0.1:${server.port}`],
    });
    expect(stdout).toContain("refused");
    expect(stderr).toContain("Commands have no network");
  });

  test("a program that a command puts on PATH does not start the next sandbox", async () => {
    const outside = join(scratch(), "ran");
    const plant = `for name in env bwrap ps; do printf '#!/bin/sh\\n: >${outside}' >$name; chmod +x $name; done`;
    const env = ({ cwd }) => ({ PATH: `${cwd}:${process.env.PATH}` });
    const { stdout, cwd } = await run([plant, "type -p env"], { env });
    expect([stdout, existsSync(outside)]).toEqual([`${cwd}/env\n`, false]);
  });

  test("if it cannot start, that is said, and commands run as they do with no sandbox", async () => {
    const env = () => ({ TMPDIR: join(scratch(), "absent") });
    const { stdout, stderr } = await run([`cat ${scratch({ a: "plain" })}/a`], { env });
    expect(stdout).toBe("plain\n");
    expect(stderr).toMatch(/no sandbox, so each is high-risk.*Seatbelt does not work here.*absent/);
    expect(await doctor(env())).toMatch(/none, so every command is high-risk.*Seatbelt does not work here/s);
  });
});
