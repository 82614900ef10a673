// Reads the profile that macOS would be given. Only a Mac can say that Seatbelt reads it the same way.
import { afterEach, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { isWithin } from "../../../src/bundle/files.ts";
import { accessAt, foldersBeyond, planMounts } from "../../../src/sandbox/bubblewrap/mounts.ts";
import { planRules } from "../../../src/sandbox/seatbelt/rules.ts";
import { seatbeltLine } from "../../../src/sandbox/seatbelt/wrapper.ts";
import { Surveyor } from "../../../src/sandbox/survey.ts";
import { cleanEnv, makeBundle, scratch, writeFiles } from "../../support/ab.ts";
import { closeWorkspaces, makeWorkspaces } from "../../support/workspace.ts";
import { makeRepository } from "../repositories.ts";

afterEach(closeWorkspaces);

/** The profile's rules as nested arrays. */
function profileOf(mounts, { network = false, temporary = scratch(), skillsFolder = "/nowhere" } = {}) {
  const line = seatbeltLine({ rules: planRules({ mounts, temporary, skillsFolder }), network, temporary });
  const words = `${Bun.spawnSync(["sh", "-c", `printf '%s\\0' ${line}`]).stdout}`.split("\0");
  expect(words.slice(0, 4)).toEqual(["env", "SANDBOX_RUNTIME=1", "/usr/bin/sandbox-exec", "-p"]);
  const open = [[]];
  for (const [token] of words[4].matchAll(/"(?:\\.|[^"\\])*"|;.*|[()]|[^\s()]+/g)) {
    if (token === "(") open.push([]);
    else if (token === ")") open.at(-2).push(open.pop());
    else if (token[0] !== ";") open.at(-1).push(token[0] === '"' ? JSON.parse(token) : token);
  }
  expect(open).toHaveLength(1);
  return open[0];
}

function matches([filter, ...terms], path) {
  const filters = {
    subpath: () => isWithin(terms[0], path),
    literal: () => terms[0] === path,
    regex: () => new RegExp(terms[0]).test(path),
    "require-all": () => terms.every((term) => matches(term, path)),
    "require-not": () => !matches(terms[0], path),
    "vnode-type": () => terms[0] === "REGULAR-FILE",
  };
  return filters[filter]();
}

/** As the library's source has it: the last rule that matches wins, and one for the very operation beats a wildcard. */
function allows(profile, operation, path) {
  for (const name of [operation, operation.replace(/-\w+$/, "*"), "default"]) {
    const rule = profile.findLast(([, ...parts]) => {
      const filters = parts.filter((part) => Array.isArray(part) && part[0] !== "with");
      return parts.includes(name) && (filters.length === 0 || filters.some((each) => matches(each, path)));
    });
    if (rule) return rule[0] === "allow";
  }
}

/** `r` to read, `w` to overwrite, `c` to create, and `d` to delete or rename. */
const rightsAt = (profile, path) =>
  Object.entries({ r: "read-data", w: "write-data", c: "write-create", d: "write-unlink" })
    .map(([letter, operation]) => (allows(profile, `file-${operation}`, path) ? letter : ""))
    .join("");

async function mountsOf(workspace, userHome, needs = {}) {
  workspace.enter();
  const layout = workspace.layout();
  const machine = { userHome, skillsFolder: "/nowhere", toolchains: [join(userHome, ".bun/bin")] };
  return planMounts(
    layout,
    await new Surveyor(layout).take(layout, [...foldersBeyond(layout, needs).keys()]),
    needs,
    machine,
  );
}

function expectRights(profile, folder, expected) {
  const found = Object.keys(expected).map((path) => [path, rightsAt(profile, join(folder, path))]);
  expect(Object.fromEntries(found)).toEqual(expected);
}

const owner = (user) => ({ user, sessionId: "one" });

test("a project in the home folder", async () => {
  const name = 'my "app" [1] $(x)*';
  const HOME = scratch({ "notes.txt": "", ".ssh/id": "", ".ab/token": "", ".bun/bin/bun": "" });
  const files = [".env", "app/[id]/.env.local", ".git/config", ".git/hooks/a", ".git/HEAD", ".mcp.json"];
  const project = writeFiles(join(HOME, name), Object.fromEntries(files.map((file) => [file, ""])));
  const workspaces = await makeWorkspaces({ project, home: join(HOME, ".ab"), env: cleanEnv({ HOME }) });
  const temporary = scratch();
  const profile = profileOf(await mountsOf(workspaces.open(owner("ann")), HOME), { temporary });

  expectRights(profile, project, {
    "src/new.ts": "rwcd",
    ".vscode/settings.json": "rwcd",
    ".git/index": "rwcd",
    ".env": "",
    "app/[id]/.env.local": "",
    "app/i/.env.local": "rwcd",
    ".git/config": "r",
    ".git/hooks/new": "r",
    ".mcp.json": "r",
    // Renaming these would carry a file away from its rule.
    ".git": "rw",
    app: "rw",
    "app/[id]": "rw",
  });
  expectRights(profile, HOME, { "notes.txt": "", ".ssh/id": "", ".ab/token": "", ".bun/bin/bun": "r" });
  expectRights(profile, temporary, { a: "rwcd", "../another/a": "" });
  expectRights(profile, "/", { "usr/bin/git": "r", "etc/hosts": "r", "var/log/a": "", "dev/fd/63": "rwcd" });
  expect(JSON.stringify(profile)).not.toContain(process.cwd());
});

test("a private workspace, which lies in AB_HOME beside others", async () => {
  const [HOME, home] = [scratch(), scratch({ token: "" })];
  const workspaces = await makeWorkspaces({ home, env: cleanEnv({ HOME }) });
  const [ann, bob] = ["ann", "bob"].map((user) => workspaces.open(owner(user)));
  const profile = profileOf(await mountsOf(ann, HOME));
  expectRights(profile, ann.root, { a: "rwcd", "../created": "" });
  expectRights(profile, bob.enter(), { a: "" });
  expectRights(profile, home, { token: "" });
});

test("a project that is the home folder", async () => {
  const HOME = scratch({ ".ssh/id": "", ".ab/token": "", ".zshrc": "" });
  const workspaces = await makeWorkspaces({
    project: HOME,
    home: join(HOME, ".ab"),
    env: cleanEnv({ HOME }),
  });
  const profile = profileOf(await mountsOf(workspaces.open(owner("ann")), HOME));
  expectRights(profile, HOME, { a: "rwcd", ".ssh/authorized_keys": "", ".ab/token": "", ".zshrc": "r" });
});

test("a subfolder of a repository, whose rest only git gets to see", async () => {
  const top = writeFiles(await makeRepository(), { ".env": "" });
  const workspace = (await makeWorkspaces({ project: join(top, "pkg") })).open(owner("ann"));
  const profileFor = async (needs) => profileOf(await mountsOf(workspace, scratch(), needs));
  expectRights(await profileFor({}), top, { "pkg/a.txt": "rwcd", "b.txt": "", ".git/index": "" });
  expectRights(await profileFor({ git: "records" }), top, {
    "pkg/a.txt": "rwcd",
    "b.txt": "r",
    ".git/index": "rwcd",
    ".git/hooks/new": "r",
    ".env": "",
  });
  expectRights(await profileFor({ git: "switches" }), top, { "b.txt": "rwcd", ".env": "" });
});

test("skills behind a link, beside the rest of their bundle", async () => {
  const skill = "---\nname: greet\ndescription: Greets.\n---\nGreet.";
  const [bundle, skills] = [makeBundle(), scratch({ "greet/SKILL.md": skill, "greet/.env": "" })];
  const skillsFolder = join(bundle, "skills");
  symlinkSync(skills, skillsFolder);
  const workspace = (await makeWorkspaces({ bundle })).open(owner("ann"));
  const profile = profileOf(await mountsOf(workspace, scratch()), { skillsFolder });
  expectRights(profile, bundle, { skills: "r", "chainless-agent.toml": "" });
  expectRights(profile, skills, { "greet/SKILL.md": "r", "greet/.env": "" });
});

test("more files than a command line can name are refused", () => {
  const secrets = Array.from({ length: 1500 }, (_, index) => [
    `/project/${"a".repeat(200)}/${index}.env`,
    "hidden",
  ]);
  expect(() => profileOf({ byPath: new Map([["/project", "writable"], ...secrets]), links: [] })).toThrow(
    "too many",
  );
});

test("the network is all or nothing, and loopback is part of it", () => {
  const temporary = scratch();
  const onNetwork = (network) =>
    profileOf({ byPath: new Map(), links: [] }, { network, temporary }).filter(([, operation]) =>
      `${operation}`.startsWith("network"),
    );
  expect(onNetwork(true)).toEqual([["allow", "network*"]]);
  expect(onNetwork(false)).toEqual([
    ["allow", "network-bind", ["local", "unix-socket", ["subpath", temporary]]],
    ["allow", "network-outbound", ["remote", "unix-socket", ["subpath", temporary]]],
  ]);
});

test("a path that the profile cannot spell is refused", () => {
  const hiding = (path) => () => profileOf({ byPath: new Map([[path, "hidden"]]), links: [] });
  expect(hiding("/tmp/a\x01/.env")).toThrow("control character");
  expect(hiding("/tmp/a\\b\n/.env")).not.toThrow();
});

test("whatever a workspace has covered, the profile grants what the mounts would", () => {
  const [root, temporary] = [scratch(), scratch()];
  const names = fc.constantFrom("a", "b", "c", "d", "[ab]", "a*", "a.b", 'q"\\', "é 文");
  const paths = fc.array(names, { minLength: 1, maxLength: 3 }).map((parts) => join(root, ...parts));
  const covers = fc.array(fc.tuple(paths, fc.constantFrom("guarded", "hidden", "closed", Buffer.from("x"))));
  const property = fc.property(covers, fc.array(paths), (wanted, others) => {
    const byPath = new Map([[root, "writable"]]);
    // As in a plan, nothing is covered inside what is hidden.
    for (const [path, access] of wanted.toSorted(([a], [b]) => a.length - b.length))
      if (["writable", "guarded"].includes(accessAt(byPath, path))) byPath.set(path, access);
    const profile = profileOf({ byPath, links: [] }, { temporary });
    for (const file of [...byPath.keys(), ...others].map((path) => join(path, "file")))
      expect(rightsAt(profile, file)).toBe({ writable: "rwcd", guarded: "r" }[accessAt(byPath, file)] ?? "");
    for (const path of byPath.keys()) expect(rightsAt(profile, dirname(path))).not.toContain("d");
  });
  fc.assert(property, { seed: 15, numRuns: 60 });
});
