import { expect } from "bun:test";
import { until } from "../../support/ab.ts";
import { BOT, startMockSlack } from "../../support/mocks/mock-slack.ts";
import { deployment } from "../../support/socket.ts";

const CREDENTIALS = {
  socket: 'appToken = "${SLACK_APP_TOKEN}"',
  webhook: 'signingSecret = "${SLACK_SECRET}"',
};

export const channelFile = (mode, more = "") =>
  `platform = "slack"\napiUrl = "\${SLACK_API}"\nbotToken = "\${SLACK_BOT_TOKEN}"\n${CREDENTIALS[mode]}\n${more}`;

/** A prompt `do tool {json}; tool {json}` makes those calls, and the answer is the last result. */
function obey({ messages, last }) {
  const at = messages.findLastIndex(({ role }) => role === "user");
  const [, orders] = /^do (.*)/.exec(messages[at].text) ?? [];
  const order = orders?.split("; ")[messages.slice(at).filter(({ role }) => role === "tool").length];
  if (!order) return `${last.role === "tool" ? "Result" : "You said"}: ${last.text.split("\n")[0]}`;
  const [, tool, args] = /(\S+) (.*)/.exec(order);
  return { calls: [{ tool, args: JSON.parse(args) }] };
}

export const order = (...calls) =>
  `do ${calls.map(([tool, args]) => `${tool} ${JSON.stringify(args)}`).join("; ")}`;

export const hasButtons = ({ blocks }) => blocks?.some(({ type }) => type === "actions");
export const detailsOf = ({ blocks }) => blocks[0].elements[1].elements[0].text;

/** A Slack, a model and servers between them. `steps` holds replies that come before the model's usual ones. */
export function workplace(mode, { files, args, env } = {}) {
  const slack = startMockSlack();
  const steps = [];
  const setup = deployment((request) => steps.shift() ?? obey(request), {
    files: {
      "channels/team.toml": channelFile(mode),
      "policies/approval.json": { allow: ["send_file"] },
      ...files,
    },
    env: { ...slack.env, ...env },
    args,
  });
  const servers = [];

  /** A thread, or with a `D` channel a direct conversation. */
  function thread(channel = "CTEAM") {
    const isDirect = channel.startsWith("D");
    const posted = () =>
      slack.messages.filter(
        (each) => each.user === BOT && each.channel === channel && each.thread_ts === self.ts,
      );
    const find = (matches) =>
      until(() => posted().find(matches), 20_000).catch((cause) => {
        throw new Error(`The thread has only ${JSON.stringify(posted())}`, { cause });
      });
    const self = {
      ts: undefined,
      posted,
      write(user, text, files) {
        const payload = slack.write(user, text, { channel, thread: self.ts, files });
        if (!isDirect) self.ts ??= payload.event.ts;
        return payload;
      },
      async say(user, text, files) {
        const payload = self.write(user, isDirect ? text : `<@${BOT}> ${text}`, files);
        expect(await slack.send(payload)).toBe(true);
        return payload;
      },
      shows: (text) => find((each) => each.text.includes(text)),
      card: () => find(hasButtons).then(structuredClone),
    };
    return self;
  }

  return {
    ...setup,
    slack,
    steps,
    thread,
    whisperTo: (user) =>
      until(() => slack.whispers.some((each) => each.user === user)).then(
        () => slack.whispers.splice(0).at(-1).text,
      ),
    async start() {
      const known = new Set(slack.sockets);
      const server = await setup.start();
      servers.push(server);
      if (mode === "webhook") slack.webhook = `${server.url}/channels/team`;
      const inlet = slack.webhook || (await until(() => [...slack.sockets].find((each) => !known.has(each))));
      return { ...server, inlet };
    },
    async [Symbol.asyncDispose]() {
      await Promise.all(servers.map((server) => server.stop("SIGKILL")));
      await Promise.all([slack.stop(), setup.model.stop()]);
      expect(slack.faults).toEqual([]);
    },
  };
}
