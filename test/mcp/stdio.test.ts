import { describe, expect, test } from "bun:test";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RESTARTED } from "../../src/tools/mcp/restarts.ts";
import { describeError } from "../../src/wire/failure.ts";
import { scratch, until } from "../support/ab.ts";
import { isRunning } from "../support/processes.ts";
import { closeAfterEach, SCRIPTED, scripted, setUp, startFailure, stdio } from "./support.ts";

closeAfterEach();

describe("starting", () => {
  test("a banner on stdout is logged, and the server works", async () => {
    const { call, logs } = setUp([scripted("s", { banner: 'Welcome!\n{"level":"info"}\nnull' })]);
    expect(await call("mcp__s__pid")).toMatch(/^\d+$/);
    expect(logs).toEqual(["debug: Welcome!", 'debug: {"level":"info"}', "debug: null"]);
  });

  test.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])(
    "a server of revision %s is started once",
    async (revision) => {
      const starts = join(scratch(), "starts");
      const { call } = setUp([scripted("s", { revision, starts })]);
      const pid = await call("mcp__s__pid");
      expect(readFileSync(starts, "utf8")).toBe(`${pid}\n`);
    },
  );

  test("it starts in the bundle, or in its cwd, with a small environment and what it declares", async () => {
    const root = scratch({ "sub/a": "" });
    const env = {
      ANTHROPIC_API_KEY: "sk-ant-made-up",
      OTHER: "other",
      COLOUR: "green",
      HTTPS_PROXY: "http://127.0.0.1:9",
    };
    const { call } = setUp(
      [scripted("a", {}, { env: { SHADE: "${COLOUR}" } }), scripted("b", {}, { cwd: "sub" })],
      { env, root },
    );
    expect([await call("mcp__a__cwd"), await call("mcp__b__cwd")]).toEqual([root, join(root, "sub")]);
    const seen = JSON.parse(await call("mcp__a__env"));
    expect(Object.keys(seen).sort()).toEqual(["HOME", "HTTPS_PROXY", "LANG", "PATH", "SHADE"]);
    expect(seen.SHADE).toBe("green");
  });

  test("it is told of a company's certificate authority", async () => {
    const names = ["REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"];
    const env = Object.fromEntries(names.map((name) => [name, `/company/${name}`]));
    expect(JSON.parse(await setUp([scripted("s")], { env }).call("mcp__s__env"))).toMatchObject(env);
  });

  test("a command is found beside the bundle, or on the PATH that the entry sets", async () => {
    const root = scratch({ "bin/run": `#!/bin/sh\nexec ${process.execPath} ${SCRIPTED} {}\n` });
    const servers = [stdio("a", "./bin/run"), stdio("b", "run", [], { env: { PATH: "${BUNDLE_ROOT}/bin" } })];
    expect((await setUp(servers, { root }).mcp.load()).failures).toEqual([]);
  });

  test.each([
    [
      scripted("s", { crash: "Error: no database" }),
      "it exited with status 3. Its last output:\n  Error: no database",
    ],
    [stdio("s", "no-such-program"), 'the command "no-such-program" was not found'],
    [stdio("s", "npx -y server"), 'its arguments go in "args"'],
    [scripted("s", {}, { cwd: "absent" }), "absent does not exist"],
    [scripted("s", {}, { env: { A: "${UNSET}" } }), "the variable UNSET, which is not set"],
    [scripted("s", { revision: "2019-01-01" }), "not supported: 2019-01-01"],
  ])("a failure names its cause (%#)", async (server, cause) => {
    const message = await startFailure(setUp([server]));
    expect(message).toStartWith('MCP server "s" is not available: ');
    expect(message).toContain(cause);
  });

  test("a server that never finishes starting is named and stopped, and the others carry on", async () => {
    const starts = join(scratch(), "starts");
    const { mcp } = setUp([scripted("mute", { mute: true, starts }), scripted("fine")], {
      startTimeoutMs: 3000,
    });
    const { tools, failures } = await mcp.load();
    expect(failures).toEqual([
      { server: "mute", optional: false, message: expect.stringContaining("not ready within 3 s") },
    ]);
    expect(tools.map(({ name }) => name)).toContain("mcp__fine__pid");
    expect(isRunning(readFileSync(starts, "utf8").trim())).toBe(false);
  });

  test("a failed server is tried again later, in the background", async () => {
    const folder = scratch({ broken: "" });
    const { mcp } = setUp([scripted("s", { crash: "not yet", crashWhile: join(folder, "broken") })]);
    const failed = await mcp.load();
    expect(failed.failures).toHaveLength(1);
    rmSync(join(folder, "broken"));
    expect(await mcp.load()).toBe(failed);
    await until(async () => (await mcp.load()).tools.length > 0);
    expect((await mcp.load()).failures).toEqual([]);
  });
});

describe("calling", () => {
  test("a server that dies fails its call, which is not repeated, and is started again", async () => {
    const { mcp, call, sent } = setUp([scripted("s")]);
    const before = await mcp.load();
    const pid = await call("mcp__s__pid");
    await expect(call("mcp__s__die")).rejects.toThrow(
      /may have run, but it exited with status 7.*\n {2}out of memory/,
    );
    expect((await call("mcp__s__pid")).split("\n")).toEqual([
      RESTARTED,
      expect.not.stringMatching(`^${pid}$`),
    ]);
    expect(sent("tools/call")).toHaveLength(3);
    expect((await mcp.load()).tools).toBe(before.tools);
  });

  test("progress resets the timeout, and silence ends the call and tells the server", async () => {
    const { call, sent } = setUp([scripted("s", {}, { timeout: 1500 })]);
    const pid = await call("mcp__s__pid");
    const [slow, hung] = await Promise.allSettled([
      call("mcp__s__slow", { steps: 40, ms: 50 }),
      call("mcp__s__hang"),
    ]);
    expect(slow.value).toBe("done");
    expect(describeError(hung.reason)).toMatch(
      /^MCP server "s": no answer or progress for 1.5 s\n.*"timeout"/,
    );
    expect(sent("notifications/cancelled")).toHaveLength(1);
    expect(await call("mcp__s__pid")).toBe(pid);
  });

  test("a server that spins is restarted after a timeout, and after a cancellation", async () => {
    const { call, sent } = setUp([scripted("s", {}, { timeout: 500 })]);
    const first = await call("mcp__s__pid");
    await expect(call("mcp__s__spin")).rejects.toThrow("so it is restarted");
    const [note, second] = (await call("mcp__s__pid")).split("\n");
    expect(note).toBe(RESTARTED);
    const stop = new AbortController();
    const spinning = call("mcp__s__spin", {}, { signal: stop.signal }).catch(() => {});
    await until(() => sent("tools/call").length === 4);
    stop.abort();
    await spinning;
    await until(() => ![first, second].some(isRunning));
    expect(new Set([first, second, (await call("mcp__s__pid")).split("\n")[1]]).size).toBe(3);
  });

  test("a 12 MB result in Chinese arrives whole", async () => {
    const text = await setUp([scripted("s")]).call("mcp__s__big", { size: 4_000_000 });
    expect(text === "字".repeat(4_000_000)).toBe(true);
  });

  test("a message over the limit is refused by name", async () => {
    const flood = `read line; head -c 70000000 /dev/zero | tr '\\0' x; sleep 60`;
    expect(await startFailure(setUp([stdio("s", "sh", ["-c", flood])]))).toContain(
      "sent a message over 64 MiB",
    );
  });
});

describe("the values of variables", () => {
  const env = { API_TOKEN: 'hunter2/"quoted"', REGION: "eu-north-9" };
  const entry = { env: { T: "${API_TOKEN}", DETAIL: "${API_TOKEN} ${REGION}" } };

  test("are masked in a failure, the log and the tap", async () => {
    const setup = setUp([scripted("s", { crash: "refused" }, entry)], { env });
    expect(await startFailure(setup)).toContain("refused ${API_TOKEN} ${REGION}");
    expect(JSON.stringify([setup.logs, setup.events])).not.toMatch(/hunter2|eu-north/);
  });

  test("are masked in an error, and in a result if they are secrets", async () => {
    const { call, events } = setUp([scripted("s", {}, entry)], { env });
    expect(JSON.parse(await call("mcp__s__env")).DETAIL).toBe("${API_TOKEN} eu-north-9");
    const message = `${encodeURIComponent(env.API_TOKEN)} in ${env.REGION}`;
    await expect(call("mcp__s__fail", { message })).rejects.toThrow("${API_TOKEN} in ${REGION}");
    expect(JSON.stringify(events)).not.toContain("hunter2");
  });
});

test("closing leaves no process, even of a server behind a shell that ignores SIGTERM", async () => {
  const line = `${process.execPath} ${SCRIPTED} '{"stubborn":true}'; true`;
  const { pool, call } = setUp([stdio("s", "sh", ["-c", line])]);
  const pid = await call("mcp__s__pid");
  expect(isRunning(pid)).toBe(true);
  await pool.close();
  await until(() => !isRunning(pid));
});
