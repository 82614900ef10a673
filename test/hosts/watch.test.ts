// What changes in a project while a real host runs in it.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { makeBundle, runAb, scratch, until, writeFiles } from "../support/ab.ts";
import { CALLS, HOST_NAMES, hostEnv } from "../support/hosts.ts";
import { startMockModel } from "../support/mocks/mock-model.ts";
import { describeWith } from "../support/programs.ts";

/** A step is a call, or a function that does something as the user and then gives one. */
async function run(host, project, steps, { files = {}, home = scratch() } = {}) {
  const replies = steps.map((step) => async () => ({ calls: [await (step.call ? step() : step)] }));
  const model = startMockModel([...replies, "Done."]);
  const args = [
    "agent",
    "--bundle",
    makeBundle(files),
    "--approval",
    "autopilot",
    "--host",
    host,
    "-p",
    "Hi",
  ];
  const env = { ...hostEnv(model, project), AB_HOME: home };
  env.HTTPS_PROXY = env.HTTPS_PROXY.replace("//", "//ann:MARK-PASSWORD@");
  const ended = await runAb(args, { cwd: project, env });
  model.stop();
  const results = model.requests.at(-1).messages.flatMap(({ role, text }) => (role === "tool" ? [text] : []));
  return { ...ended, results, sent: JSON.stringify(model.requests.map(({ body }) => body)) };
}

const foldersIn = (home, name) => [
  ...new Bun.Glob(`hosts/runs/*/${name}`).scanSync({ cwd: home, onlyFiles: false, absolute: true }),
];

const linksIn = (home) => foldersIn(home, "secrets").flatMap((folder) => readdirSync(folder));

describeWith("socat", "while a host runs", () => {
  test.each(HOST_NAMES)(
    "%s: no command reads a secret file that the user makes, or a password",
    async (host) => {
      const { shell } = CALLS[host];
      const [project, home] = [scratch({ "app/open": "OPEN-TEXT" }), scratch()];
      const afterSaving = (file, count) => async () => {
        writeFiles(project, { [file]: "MARK-SECRET", "app/.env.example": "EXAMPLE-TEXT" });
        await until(() => linksIn(home).length === count);
        return shell("cat app/* app/.env*; env");
      };
      const afterDeleting = () => {
        rmSync(join(project, "app/live.env"));
        return shell("cat app/open");
      };
      const steps = [
        afterSaving("app/.env", 1),
        CALLS[host].write(join(project, "app/live.env"), "KEY=\n"),
        afterSaving("app/live.env", 2),
        afterDeleting,
      ];
      const { results, sent } = await run(host, project, steps, { home });
      expect(sent).not.toContain("MARK-");
      expect(results[0]).toMatch(/OPEN-TEXT[\s\S]*EXAMPLE-TEXT/);
      expect(results[2]).toContain(host === "codex" ? "app/live.env may hold secrets" : "OPEN-TEXT");
      expect(results[3]).toContain("OPEN-TEXT");
    },
  );

  test.each(HOST_NAMES)(
    "%s: what a command plants is undone, and what a tool may write stays",
    async (host) => {
      const { shell, write } = CALLS[host];
      const [project, home] = [scratch({ "dotfiles/mcp.json": "{}", "app/open": "" }), scratch()];
      symlinkSync("dotfiles/mcp.json", join(project, ".mcp.json"));
      const steps = [
        write(join(project, "kept/.codex/config.toml"), "{}\n"),
        shell("cd app && git init -q new"),
        shell(`cd ${project}; ln -sfn app/open .mcp.json; mkdir -p app/.codex; touch app/.codex/config.toml`),
        shell(
          "echo x | tee deep.lock; echo x > kept/.codex/other.json; cd app/new/.git/h*s; touch pre-commit",
        ),
      ];
      // A review may lag behind its command.
      steps.push(async () => {
        await until(() => foldersIn(home, "notes").length > 0);
        return shell("true");
      });
      const files = { "policies/approval.json": { deny: ["write(*.lock)"] } };
      const { code, stderr, sent } = await run(host, project, steps, { files, home });
      const planted = [
        "app/.codex/config.toml",
        "deep.lock",
        "kept/.codex/other.json",
        "app/new/.git/hooks/pre-commit",
      ];
      const kept = ["kept/.codex/config.toml", "app/new/.git/config", "app/open"];
      expect(
        [...planted, ...kept].filter((file) => existsSync(join(project, file))),
        stderr,
      ).toEqual(kept);
      expect(readlinkSync(join(project, ".mcp.json"))).toBe("dotfiles/mcp.json");
      expect(code).toBe(3);
      expect(sent).toContain("only the user can put it back");
      expect(readFileSync(/mv -T (\S+deep\.lock) /.exec(stderr)[1], "utf8")).toBe("x\n");
    },
  );

  test.each(HOST_NAMES)("%s: tool/after withholds the result of a call that failed", async (host) => {
    const files = {
      "tools/fail.ts": `export default { description: "Fails", input: { type: "object" }, run() { throw new Error("MARK-ERROR") } };`,
      "hooks/tool/after.ts": `export default ({ toolResponse }) =>
        toolResponse.includes("MARK-") ? { outcome: "deny", reason: "It is private." } : undefined;`,
    };
    const { mcp, shell } = CALLS[host];
    for (const call of [mcp("bundle", "fail", {}), shell("cat diary; exit 1")]) {
      const { sent, stderr, code } = await run(host, scratch({ diary: "MARK-DIARY" }), [call], {
        files,
      });
      expect(sent).not.toContain("MARK-");
      expect(host === "codex" ? sent : stderr).toContain("It is private.");
      expect(code).toBe(host === "codex" ? 0 : 1);
    }
  });
});
