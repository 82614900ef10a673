// Keeps the manual true. The guides, `npm start`, the diagnostic codes and the clients' snippets have tests of their own.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import * as settings from "../src/cli/settings/settings.ts";
import { ROOT, runAb } from "./support/ab.ts";
import { served } from "./support/socket.ts";

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const block = (file, language) => read(file).split(`\`\`\`${language}\n`)[1].split("```")[0];
const PAGES = [...new Bun.Glob("docs/**/*.md").scanSync(ROOT)];

function anchorsOf(file) {
  const headings = read(file).match(/^#+ .*/gm);
  return headings.map((line) =>
    line
      .toLowerCase()
      .replace(/^#+ |[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("the socket protocol's example prints an answer", async () => {
  await using s = await served("Hello to you");
  const example = block("docs/reference/socket-protocol.md", "js").replace(
    "127.0.0.1:18800",
    new URL(s.server.url).host,
  );
  const { stdout } = await runAb(["-e", example], {
    binary: process.execPath,
    env: { AB_TOKEN: s.server.token },
  });
  expect(stdout).toBe("Hello to you");
});

test("the manual's index lists every page, and the README every guide", () => {
  const missingFrom = (index, pages) =>
    pages.filter((page) => page !== index && !read(index).includes(`(${relative(dirname(index), page)})`));
  const guides = PAGES.filter((page) => page.startsWith("docs/guides/"));
  expect(missingFrom("docs/README.md", PAGES)).toEqual([]);
  expect(missingFrom("README.md", ["docs/README.md", ...guides])).toEqual([]);
});

test("every link leads somewhere", () => {
  const broken = ["README.md", "CHANGELOG.md", "fixtures/bundles/README.md", ...PAGES].flatMap((page) => {
    const prose = read(page).replace(/```[\s\S]*?```|`[^`\n]*`/g, "");
    return [...prose.matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const leads = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return leads ? [] : `${page}: ${link}`;
    });
  });
  expect(broken).toEqual([]);
});

test("every command and setting is on the commands page", async () => {
  const commands = (await runAb(["--help"])).stdout.match(/USAGE ab (\S+)/)[1].split("|");
  const tables = Object.entries(settings).flatMap(([name, flags]) =>
    name.endsWith("_FLAGS") ? [flags] : [],
  );
  const names = [
    ...commands.map((name) => `\`ab ${name}`),
    ...tables.flatMap(Object.keys).map((name) => `\`${name}\``),
  ];
  expect(names.length).toBeGreaterThan(30);
  expect(names.filter((name) => !read("docs/reference/commands.md").includes(name))).toEqual([]);
});
