// The quiet minute begins as this file loads, so the other tests here run within it.
import { afterAll, describe, expect, test } from "bun:test";
import { connect } from "node:net";
import { memory } from "../../scripts/bench/measure.ts";
import { until } from "../support/ab.ts";
import { pathWithClaude, postReceipt, receipt, startDev, toolSource } from "../support/dev.ts";

const TERMINAL = { host: "claude", cols: 80, rows: 24 };

const quiet = await startDev(
  {
    "tools/wait.ts": toolSource("await Bun.sleep(300_000);"),
    "tools/say.ts": toolSource('console.log("awake");'),
  },
  { env: { PATH: pathWithClaude("cat") } },
);
afterAll(() => quiet.stop());
const { session } = (await quiet.post("/api/sessions", TERMINAL)).body;
const waiting = await quiet.invoke("tool:bundle/wait", {}, { stream: true });
const streams = {
  terminal: await quiet.stream(`/api/sessions/${session.id}/stream`),
  invocation: await quiet.stream(`/api/routes/invocations/${waiting.id}/stream`),
  project: await quiet.stream("/api/project/events"),
  trace: await quiet.stream("/api/trace/stream"),
  logs: await quiet.stream("/api/logs/stream"),
};
const chat = await quiet.chat();
const unanswered = quiet.invoke("tool:bundle/wait");
const minute = Bun.sleep(61_000);

/** Asks for a stream and never reads it. */
function stall({ url, token }, path) {
  const { host, port } = new URL(url);
  const socket = connect({ host: "127.0.0.1", port: Number(port) }).pause();
  socket.on("error", () => {});
  socket.write(`GET ${path} HTTP/1.1\r\nHost: ${host}\r\nx-agent-bundle-session: ${token}\r\n\r\n`);
  return socket;
}

describe.if(process.platform === "linux")("memory stays flat", () => {
  /** Far less than what passes through. */
  const SLACK_MIB = 60;
  /** Garbage adds up to 90 MiB between collections, whereas a leak raises even the least of the later sizes. */
  const growth = (before, sizes) => Math.min(...sizes.slice(sizes.length / 2)) - before.at(-1);

  test("with 100,000 trace entries and a stalled reader", async () => {
    await using dev = await startDev();
    const reader = stall(dev, "/api/trace/stream");
    const phase = "p".repeat(250);
    const events = Array.from({ length: 32 }, (_, sequence) => ({
      kind: "handler.start",
      phase,
      sequence,
      at: 0,
    }));
    async function publish(entries) {
      const sizes = [];
      for (let count = 0; count < entries; count += 34) {
        await postReceipt(dev, receipt({ events }));
        if (count % 3400 === 0) sizes.push(memory(dev.child.pid));
      }
      return sizes;
    }
    const before = await publish(20_000);
    expect(growth(before, await publish(100_000))).toBeLessThan(SLACK_MIB);
    expect((await dev.get("/api/trace")).body.latestSequence).toBeGreaterThan(120_000);
    reader.destroy();
  });

  test("with `yes` in a terminal and a stalled reader, which is disconnected, and other routes answer", async () => {
    const script =
      'while read -r size; do yes "$(printf %0999d 0)" | head -c "$size"; printf "done %s" "$size"; done';
    await using dev = await startDev({}, { env: { PATH: pathWithClaude(script) } });
    const path = `/api/sessions/${(await dev.post("/api/sessions", TERMINAL)).body.session.id}`;
    const reader = stall(dev, `${path}/stream`);
    async function flood(size) {
      const sizes = [];
      await dev.post(`${path}/input`, { data: `${size}\r` });
      await until(async () => {
        await Bun.sleep(200);
        sizes.push(memory(dev.child.pid));
        expect((await dev.status()).artifact.state).toBe("active");
        using glance = await dev.stream(`${path}/stream`);
        const { data } = await glance.next(({ event }) => event === "output");
        return Buffer.from(data.data, "base64").toString().endsWith(`done ${size}`);
      }, 100_000);
      return sizes;
    }
    const before = await flood("50M");
    expect(growth(before, await flood("300M"))).toBeLessThan(SLACK_MIB);

    // A socket that is not read cannot tell that it was closed, so this asks the kernel about the server's end.
    const [local, remote] = [reader.remotePort, reader.localPort].map((port) =>
      port.toString(16).toUpperCase().padStart(4, "0"),
    );
    const established = new RegExp(`:${local} \\w+:${remote} 01 `);
    await until(async () => !established.test(await Bun.file("/proc/net/tcp").text()), 100_000);
    reader.destroy();
  }, 240_000);
});

test("streams stay open through 60 quiet seconds, and SSE sends a keep-alive comment every 15", async () => {
  await minute;
  expect(Object.values(streams).map(({ isOpen }) => isOpen)).toEqual([true, true, true, true, true]);
  await until(() => streams.terminal.comments.length >= 4);
  expect(streams.terminal.comments[0]).toBe("keep-alive");

  await quiet.post(`/api/sessions/${session.id}/input`, { data: "a" });
  await streams.terminal.next(({ data }) => data.data === btoa("a"));
  await quiet.invoke("tool:bundle/say");
  await Promise.all(
    [streams.trace, streams.logs].map((stream) => stream.next(({ summary }) => summary === "awake")),
  );
  await quiet.post("/api/project/rebuild");
  await streams.project.next(({ event }) => event === "artifact.available");
  expect((await chat.request("ping")).type).toBe("pong");

  for (const { id, status } of (await quiet.get("/api/runtime/runs")).body.runs) {
    if (status === "running") await quiet.post(`/api/routes/invocations/${id}/cancel`);
  }
  expect((await streams.invocation.ended).at(-1).event).toBe("final");
  expect((await unanswered).status).toBe("cancelled");
}, 120_000);
