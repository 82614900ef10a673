// The README and the guides, as they are written. The mock model builds its answers from what `ab` sends it.
import { expect, test } from "bun:test";
import { runAb, until } from "../support/ab.ts";
import { calling } from "../support/agent.ts";
import { BOT, startMockSlack } from "../support/mocks/mock-slack.ts";
import { describeWith } from "../support/programs.ts";
import { connect } from "../support/socket.ts";
import { follow, mockModel, repository } from "./follow.ts";

/** Opens the link that `ab serve` printed, as the chat page does, and gives the answer to a message. */
async function askInChat(terminal, message) {
  const [, url, token] = await terminal.sees(/Chat: +(\S+)\/#token=(\S+)\n/);
  const client = await connect({ url, token });
  const { payload } = await client.say(await client.create(), message);
  client.socket.close();
  return payload.content;
}

test("the README", async () => {
  const untested = {
    "npm install --global ./ab-agent-bundle-*.tgz": "test/scripts/install.test.ts does this",
  };
  await follow("README.md", { untested });
});

test("your first agent", async () => {
  using model = mockModel([
    calling("days_between", { from: "2030-03-01", to: "2030-06-15" }),
    ({ last }) => `It is ${last.text}.`,
  ]);
  const running = {
    async "ab agent"(terminal) {
      await terminal.sees(/───/);
      terminal.type("How long?\r");
      await terminal.sees(/It is 106 days/);
    },
    async "ab dev"(terminal) {
      const [, link] = await terminal.sees(/Workbench: (\S+)\n/);
      expect(await (await fetch(link)).text()).toContain("Workbench");
    },
  };
  const cwd = await follow("docs/guides/first-agent.md", { env: model.addresses, running });
  expect(model.requests[0].system).toContain("Never count days yourself");
  expect((await runAb(["eval"], { cwd })).code).toBe(0);
});

describeWith("curl", "an agent for a team", () => {
  test("answers the operator and a colleague from the handbook", async () => {
    using model = mockModel([
      calling("search_knowledge", { query: "holiday" }),
      ({ last }) => `${last.text.match(/Everyone.*/)} (${last.text.match(/knowledge\/\w+\.md/)})`,
    ]);
    const running = {
      "ab serve --max-user-cost 2": async (terminal) =>
        expect(await askInChat(terminal, "How much holiday?")).toContain("28 days"),
    };
    await follow("docs/guides/team.md", { env: model.addresses, running });
  });
});

// Creating the app happens on Slack's own site. The mock grants only what the linked manifest asks for.
test("an agent in Slack, on a schedule", async () => {
  using model = mockModel([
    calling("search_knowledge", { query: "on call" }),
    ({ last }) => `${last.text.match(/\w+ is on call/)} this week.`,
  ]);
  const slack = startMockSlack();
  await using _ = { [Symbol.asyncDispose]: slack.stop };
  const fill = {
    "xoxb-your-token": slack.env.SLACK_BOT_TOKEN,
    "xapp-your-token": slack.env.SLACK_APP_TOKEN,
    'platform = "slack"': `platform = "slack"\napiUrl = "${slack.env.SLACK_API}"`,
  };
  const text = "Alice is on call this week.";
  const running = {
    async "ab serve"() {
      expect(slack.messages).toMatchObject([{ channel: "C0123456789", text }]);
      const mention = slack.write("UBOB", `<@${BOT}> who is on call?`);
      await slack.send(mention);
      await until(() =>
        slack.messages.some((each) => each.thread_ts === mention.event.ts && each.text === text),
      );
    },
  };
  await follow("docs/guides/slack.md", { env: model.addresses, fill, running });
});

describeWith("bwrap", "bring a Claude Code plugin", () => {
  test("its command and its hook work in the terminal and on a server", async () => {
    using model = mockModel(({ raw }) => `Done: ${raw.match(/Fix the login page/)}`);
    const running = {
      "ab serve --bundle ../standup --project .": async (terminal) =>
        expect(await askInChat(terminal, "/standup")).toBe("Done: Fix the login page"),
    };
    const cwd = await repository({ "login.js": "" }, "Fix the login page");
    await follow("docs/guides/claude-code-plugin.md", { cwd, env: model.addresses, running });
    expect(
      model.requests.map(({ format, raw }) => [format, raw.includes("Write in the past tense.")]),
    ).toEqual([
      ["responses", true],
      ["responses", true],
    ]);
  });
});
