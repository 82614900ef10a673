// How fast the chat page opens a long chat, and how evenly it then streams: bun scripts/bench/chat-page.ts [BINARY]
import { chromium, type Page } from "playwright-core";
import { AB, cleanUp, makeBundle, startAb } from "../../test/support/ab.ts";
import { MODELS, startMockModel } from "../../test/support/mocks/mock-model.ts";
import { findProgram } from "../../test/support/programs.ts";
import { connect } from "../../test/support/socket.ts";
import { cpuMs } from "./measure.ts";

const TURNS = 1000;
const OPENINGS = 5;
const SECTION = `## Findings\n\n${"Some **words** of an answer. ".repeat(20)}\n\n- One\n- Two\n\n\`\`\`js\nconst x = 1;\n\`\`\`\n\n`;

function reply({ last, system }: { last: { role: string; text: string }; system: string }): unknown {
  if (system.startsWith("Summarise")) return "The summary.";
  if (last.text.endsWith("Stream")) return { text: `${SECTION.repeat(25)}Finished.`, paceMs: 3 };
  return last.role === "tool" ? SECTION : { calls: [{ tool: "glob", args: { pattern: "*" } }] };
}

/** Milliseconds from the start of the navigation to the frame that shows the last prompt. */
function timeToOpen(prompt: string): Promise<number> {
  return new Promise((resolve) => {
    const look = (): unknown =>
      [...document.querySelectorAll(".prompt")].at(-1)?.textContent === prompt
        ? setTimeout(() => resolve(performance.now()))
        : requestAnimationFrame(look);
    look();
  });
}

/** The milliseconds between frames, until the turn that is sent has ended. */
async function framesOfStream(page: Page): Promise<number[]> {
  await page.getByLabel("Message").fill("Stream");
  await page.keyboard.press("Enter");
  await page.locator("[aria-busy=true]").waitFor();
  return page.evaluate(async () => {
    const times: number[] = [];
    const turn = document.querySelector("[aria-busy=true]");
    while (turn?.ariaBusy === "true") times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, place) => time - (times[place] ?? 0));
  });
}

/** Gives a clock of the milliseconds that the page's main thread has run. Other load on the machine hardly moves it. */
async function cpuClock(page: Page): Promise<() => Promise<number>> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
  };
}

const share = (values: number[], part: number): number =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * part)] ?? 0);

const model = startMockModel(reply, { record: false });
const flags = ["--model", MODELS.anthropic, "--approval", "autopilot", "--context-window", "16000"];
const server = await startAb(["serve", "--bundle", makeBundle(), ...flags], {
  binary: process.argv[2] ?? AB,
  env: model.env,
});
const browser = await chromium.launch({
  executablePath: findProgram("chromium") ?? undefined,
  args: ["--disable-gpu"],
});
try {
  const client = await connect(server);
  const sessionId = await client.create();
  for (let turn = 1; turn <= TURNS; turn++) {
    await client.say(sessionId, `Question ${turn}`);
    client.frames.length = 0;
  }

  const system = await browser.newBrowserCDPSession();
  async function allCpu(): Promise<number> {
    const { processInfo } = await system.send("SystemInfo.getProcessInfo");
    return processInfo.reduce((sum, { cpuTime }) => sum + 1000 * cpuTime, cpuMs(server.child.pid));
  }

  /** A new window has work of its own at first, which is not the page's. */
  async function quietCpu(): Promise<number> {
    const before = await allCpu();
    await Bun.sleep(700);
    const after = await allCpu();
    return after - before < 30 ? after : quietCpu();
  }

  const totals: number[] = [];
  const openings: number[] = [];
  const costs: number[] = [];
  for (let round = 1; round <= OPENINGS; round++) {
    await using page = await browser.newPage();
    const cpu = await cpuClock(page);
    const start = await quietCpu();
    await page.goto(`${server.url}/?session=${sessionId}#token=${server.token}`, { waitUntil: "commit" });
    openings.push(await page.evaluate(timeToOpen, `Question ${TURNS}`));
    costs.push(await cpu());
    totals.push((await allCpu()) - start);
    if (round < OPENINGS) continue;
    await page.locator(".markdown pre").last().waitFor();
    const before = await cpu();
    const gaps = await framesOfStream(page);
    const busy = ((await cpu()) - before) / gaps.reduce((sum, gap) => sum + gap);
    console.table({
      "Opening with an empty cache, ms": share(openings, 0.5),
      "The page's CPU for that, ms": share(costs, 0.5),
      "CPU of the whole browser and the server for that, ms": share(totals, 0.5),
      "Between frames while streaming, median ms": share(gaps, 0.5),
      "Between frames, 99th percentile ms": share(gaps, 0.99),
      "The page's share of a core while streaming, %": Math.round(busy * 100),
    });
  }
} finally {
  await Promise.all([browser.close(), model.stop(), cleanUp()]);
}
