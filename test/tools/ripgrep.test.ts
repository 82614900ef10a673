// Ripgrep and the sketches make a search faster, and never change what it finds.
import { afterEach, expect, test } from "bun:test";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import * as fc from "fast-check";
import { readBlocks } from "../../src/tools/builtin/files/lines.ts";
import { list } from "../../src/tools/builtin/files/search/listings.ts";
import { loosePattern } from "../../src/tools/builtin/files/search/loose-pattern.ts";
import { matchingLines } from "../../src/tools/builtin/files/search/matches.ts";
import {
  filesWithout,
  installRipgrep,
  untouchedSince,
} from "../../src/tools/builtin/files/search/ripgrep.ts";
import { literalsOf } from "../../src/tools/builtin/files/search/sieve/literals.ts";
import { sieve, threads } from "../../src/tools/builtin/files/search/sieve/sieve.ts";
import { gramsOf } from "../../src/tools/builtin/files/search/sieve/sketch.ts";
import { CLOCK_TICK_MS, libc } from "../../src/tools/builtin/files/search/stamps.ts";
import { pathsOf, walkRuns } from "../../src/tools/builtin/files/search/walk.ts";
import { makeBundle, scratch, writeFiles } from "../support/ab.ts";
import { calling, oneShot, quoteResults } from "../support/agent.ts";
import { closeWorkspaces, inProject } from "../support/workspace.ts";

afterEach(closeWorkspaces);

/** Nothing is remembered of a file until its time stamp can tell of the next change. */
const settle = () => Bun.sleep(CLOCK_TICK_MS + 3);

/** Enough files that the ones after them are left to ripgrep. */
const PADDING = Object.fromEntries(Array.from({ length: 450 }, (_, index) => [`0/${index}`, "-"]));

const linesOf = (bytes) =>
  new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8")
    .decode(bytes)
    .split(/\r?\n/)
    .filter((line, index, all) => line || index < all.length - 1);

const PIECES = [
  ..."abkK1 _.\t\0é",
  "\n",
  "\r\n",
  "\r",
  "É",
  "\u212a",
  "中",
  "😀",
  "\u00a0",
  "\ufeff",
  "\u2028",
];
const BYTES = [...PIECES.map((piece) => Buffer.from(piece)), Buffer.from([0xe9]), Buffer.from([0xff, 0xfe])];
const ATOMS = String.raw`a b k K 1 é É 中 😀 . \. \w \W \d \s \S [^a] [a-k] [^] [é中] [\d\w] [\Da] \ufffd \ud83d \r \n \0 \x61 \p{L} \1`;

const { pattern } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 2 },
    { weight: 5, arbitrary: fc.constantFrom(...ATOMS.split(" ")) },
    fc.tuple(fc.constantFrom("(", "(?:", "(?i:"), tie("pattern")).map(([open, inner]) => `${open}${inner})`),
  ),
  term: fc.oneof(
    { maxDepth: 2 },
    {
      weight: 6,
      arbitrary: fc
        .tuple(tie("atom"), fc.constantFrom("", "", "", "+", "?", "*?", "{2}", "{1,40}"))
        .map((parts) => parts.join("")),
    },
    fc.constantFrom("^", "$", "\\b", "\\B", "|"),
    fc
      .tuple(fc.constantFrom("(?=", "(?!", "(?<=", "(?<!"), tie("atom"))
      .map(([open, inner]) => `${open}${inner})`),
  ),
  pattern: fc.array(tie("term"), { minLength: 1, maxLength: 3 }).map((terms) => terms.join("")),
}));

test("ripgrep rules out no file in which JavaScript finds a match", async () => {
  const program = await installRipgrep(scratch());
  const contents = await fc.sample(fc.array(fc.constantFrom(...BYTES), { minLength: 1, maxLength: 8 }), {
    seed: 16,
    numRuns: 200,
  });
  const files = contents.map((pieces) => Buffer.concat(pieces));
  const folder = scratch({ ...files });
  let [runs, useful] = [0, 0];
  await fc.assert(
    fc.asyncProperty(pattern, fc.constantFrom("", "i", "u", "iu"), async (source, flags) => {
      const regex = await Promise.try(() => new RegExp(source, flags)).catch(() => fc.pre(false));
      const query = { program, patterns: [loosePattern(regex)], names: "*", root: folder };
      const without = (await filesWithout(query, [folder])).get(folder) ?? new Set();
      const missed = [...without].filter((name) => linesOf(files[name]).some((line) => regex.test(line)));
      expect(missed).toEqual([]);
      runs++;
      if (without.size > 0) useful++;
    }),
    { seed: 16, numRuns: 300 },
  );
  expect(useful).toBeGreaterThan(runs / 2);
});

test("skipping blocks finds the lines that matching each one does, however the file is cut", async () => {
  const chunks = fc.array(
    fc.array(fc.constantFrom(...BYTES), { maxLength: 6 }).map((pieces) => Buffer.concat(pieces)),
  );
  await fc.assert(
    fc.asyncProperty(pattern, fc.constantFrom("", "i", "u"), chunks, async (source, flags, pieces) => {
      const regex = await Promise.try(() => new RegExp(source, flags)).catch(() => fc.pre(false));
      const expected = linesOf(Buffer.concat(pieces)).flatMap((text, index) =>
        regex.test(text) ? { number: index + 1, text, role: "match" } : [],
      );
      expect([...matchingLines(readBlocks(pieces, 1000), regex)]).toEqual(expected);
    }),
    { seed: 16, numRuns: 2000 },
  );
});

/** Sketches a folder in this process, and gives a function that names the files which are then left to search. */
async function sketched(root) {
  const paths = (literals) => pathsOf(sieve(walkRuns({ root, hidden: [] }, root), literals));
  const left = (literals) => [...paths(literals)].map((path) => basename(path));
  await settle();
  left([["first"]]);
  return Object.assign(left, { paths });
}

/** The files at the top of a folder whose sketch alone shows that they lack a text. */
const ruledOut = (root, text) =>
  list(root).entries.flatMap(({ name, record }) =>
    record && threads.records.rulesOut(record, [gramsOf(text)]) ? name : [],
  );

const hasSieve = libc !== undefined;
const probe = scratch({ a: "hay" });
await sketched(probe);
/** Sketches need Linux, and a file system on a disk. */
const hasSketches = ruledOut(probe, "needle").length === 1;

test.if(hasSieve)(
  "neither sketches nor literals rule out a file in which JavaScript finds a match",
  async () => {
    const words = ["task", "TASK", "ta\u017f\u212a", "_list", "42", "é", " ", "(", "\n", "\r\n"];
    const texts = await fc.sample(fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 6 }), {
      seed: 16,
      numRuns: 150,
    });
    // Some lie across the edge of the first piece that is read.
    const files = texts.map((parts, index) => (index % 5 ? "" : "\n".repeat(65_530)) + parts.join(""));
    const left = await sketched(scratch({ ...files }));
    const part = fc.constantFrom(
      ...String.raw`task Task _list sk_l 42 é \( \b . .* \w+ | ? * {0} (task|_list) (?:task|) (?!task) (?i:TASK) [t]ask`.split(
        " ",
      ),
    );
    let [runs, useful] = [0, 0];
    await fc.assert(
      fc.asyncProperty(
        fc.array(part, { minLength: 1, maxLength: 4 }),
        fc.constantFrom("", "i", "iu"),
        async (parts, flags) => {
          const regex = await Promise.try(() => new RegExp(parts.join(""), flags)).catch(() => fc.pre(false));
          const literals = literalsOf([regex]);
          fc.pre(literals !== undefined);
          const kept = left(literals);
          const hasMatch = (text) =>
            text.trimStart() !== "" &&
            text
              .replace(/^\n+/, "")
              .split(/\r?\n/)
              .some((line) => regex.test(line));
          expect(files.filter((text, index) => hasMatch(text) && !kept.includes(`${index}`))).toEqual([]);
          runs++;
          if (kept.length < files.length) useful++;
        },
      ),
      { seed: 16, numRuns: 200 },
    );
    expect(useful).toBeGreaterThan(runs / 2);
  },
);

test.if(hasSketches)(
  "a sketch outlives no write, by a hard link or a mapping, whatever the file's times say",
  async () => {
    const hay = "haystack";
    const root = scratch({ same: hay, linked: hay, mapped: hay, mappedBefore: hay, untouched: hay });
    // Later writes to this page, which is now dirty, move no time stamp.
    const dirty = Bun.mmap(join(root, "mappedBefore"));
    dirty.set(Buffer.from(hay));
    const left = await sketched(root);
    expect(ruledOut(root, "needle")).toEqual(["linked", "mapped", "same", "untouched"]);
    expect(left([["needle"]])).toEqual([]);

    const link = join(scratch(), "link");
    linkSync(join(root, "linked"), link);
    const needle = Buffer.from("a needle");
    const { atime, mtime } = statSync(join(root, "same"));
    writeFileSync(join(root, "same"), needle);
    utimesSync(join(root, "same"), atime, mtime);
    writeFileSync(link, needle);
    const mapping = Bun.mmap(join(root, "mapped"));
    for (const bytes of [mapping, dirty]) bytes.set(needle);
    expect(left([["needle"]])).toEqual(["linked", "mapped", "mappedBefore", "same"]);
  },
);

test.if(hasSieve)(
  "threads share a large tree, and a search that ends early disturbs no later one",
  async () => {
    const files = Array.from({ length: 3000 }, (_, index) => [
      `${index % 7}/${index}`,
      `word${index % 100}x`,
    ]);
    const large = "hay ".repeat(100_000);
    const root = scratch({
      ...Object.fromEntries(files),
      ".gitignore": "*.log",
      large: `${large}word5x`,
      "large.log": large,
      "large.txt": large,
    });
    const left = await sketched(root);
    if (hasSketches) expect(ruledOut(root, "word5x")).toEqual([".gitignore", "large.txt"]);
    for (const word of [5, 17, 99]) {
      expect(
        left
          .paths([["word"]])
          .take(word * 15)
          .toArray(),
      ).toHaveLength(word * 15);
      writeFiles(root, { "6/new": `word${word}x` });
      const holders = files.filter(([, text]) => text === `word${word}x`).map(([path]) => basename(path));
      const expected = [...holders, "new", ...(word === 5 ? ["large"] : [])];
      expect(left([[`word${word}x`]]).sort()).toEqual(expected.sort());
    }
  },
);

test("a search agrees with a plain reference right after any write, rename or deletion", async () => {
  const bundle = makeBundle({ "policies/approval.json": { deny: ["read(denied/*)"] } });
  const { call, root, workspace } = await inProject(
    { ...PADDING, ".gitignore": "*.log\nout/\n" },
    { bundle },
  );
  const folder = fc.constantFrom("a", "a/b", ".hidden", "-x y", "out", "denied", "node_modules");
  const path = fc
    .tuple(folder, fc.constantFrom("f", "g.ts", ".h", "i.log", ".env"))
    .map((names) => names.join("/"));
  const text = fc.constantFrom(
    "needle\n",
    "hay\r\nneedle needle\r\n",
    "hay",
    "noodle\n",
    "needle\0",
    `${"-\n".repeat(9000)}\0\nneedle`,
  );
  const change = fc.oneof(
    { weight: 4, arbitrary: fc.record({ to: path, text }) },
    fc.record({ from: path, to: path }),
    fc.record({ from: folder, to: fc.constantFrom("moved", "a/moved") }),
    fc.record({ from: fc.oneof(path, folder) }),
  );
  const source = fc.constantFrom("n[e]{2}d[l]e", "needle$", "(?<!e )needle", "(needle) \\1", "^hay(?!s)");

  function apply({ from, to, text }) {
    if (from && (!existsSync(join(root, from)) || to?.startsWith(from))) return;
    if (!to) return rmSync(join(root, from), { recursive: true });
    mkdirSync(dirname(join(root, to)), { recursive: true });
    if (!from) return writeFileSync(join(root, to), text);
    rmSync(join(root, to), { recursive: true, force: true });
    renameSync(join(root, from), join(root, to));
  }
  const visible = () =>
    readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name).slice(root.length + 1))
      .filter((path) => !/^(out|node_modules)\/|\.(log|env)$/.test(path));
  const matches = (regex) =>
    visible().flatMap((path) => {
      const bytes = readFileSync(join(root, path));
      if (path.startsWith("denied/") || bytes.subarray(0, 8192).includes(0)) return [];
      return linesOf(bytes).flatMap((line, index) =>
        regex.test(line) ? `${path}:${index + 1}:${line}` : [],
      );
    });
  const found = async (...request) =>
    (await call(...request)).text.split("\n").filter((line) => !line.startsWith("["));

  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 2, maxLength: 5 }), source, async (changes, pattern) => {
      // The search's process then knows the folders, and has sketched the files, as they are before the changes.
      await settle();
      await found("grep", { pattern });
      await settle();
      changes.forEach(apply);
      const [lines, files] = await Promise.all([
        found("grep", { pattern }),
        found("glob", { pattern: "**" }),
      ]);
      expect(lines.sort()).toEqual(matches(new RegExp(pattern)).sort());
      expect(files.sort()).toEqual(visible().sort());
    }),
    { seed: 16, numRuns: 25, endOnFailure: true },
  );
  expect(readdirSync(workspace.cache)).toEqual([expect.stringMatching(/^rg-/)]);
});

test("UTF-16 is searched in either byte order, past the sketches and ripgrep", async () => {
  const wide = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  const long = `${"hay\r\n".repeat(9000)}needle 中文\r\n`;
  // The last has no zero byte, so it does not even look binary.
  const files = { "z/be": wide(long).swap16(), "z/le": wide(long), "z/short": wide("中文") };
  const { call } = await inProject({ ...PADDING, ...files });
  const found = async (pattern) => (await call("grep", { pattern })).text.split("\n");
  const both = ["z/be:9001:needle 中文", "z/le:9001:needle 中文"];
  await settle();
  for (const pattern of ["needle", "needle", "n[e]+d[l]e"]) expect(await found(pattern)).toEqual(both);
  expect(await found("中文")).toEqual([...both, "z/short:1:中文"]);
});

test("ripgrep's word counts only where no link can have misled it", async () => {
  const root = scratch({ "a/deep/f": "", "b/deep/f": "", "c/f": "" });
  const folders = ["a/deep", "b/deep", "c"].map((name) => join(root, name));
  await Bun.sleep(30);
  const started = Date.now();
  expect(untouchedSince(started, root, folders)).toContain(folders[0]);
  renameSync(join(root, "a/deep"), join(root, "a/aside"));
  renameSync(join(root, "a/aside"), join(root, "a/deep"));
  symlinkSync("f", join(root, "c/link"));
  const untouched = untouchedSince(started, root, folders);
  expect(folders.filter((folder) => untouched.has(folder))).toEqual([folders[1]]);
});

test("the executable brings ripgrep with it, and finds the same if that cannot run", async () => {
  using s = oneShot(
    [calling("grep", { pattern: "n[e]+d[l]e" }), quoteResults],
    {},
    { ...PADDING, "z/a": "needle" },
  );
  const search = async () => (await s.run("Go", ["--approval", "trusted"])).stdout;
  expect(await search()).toBe("z/a:1:needle\n");
  const cache = join(s.env.HOME, ".ab/cache");
  const [name] = readdirSync(cache);
  expect(Bun.spawnSync([join(cache, name), "--version"]).stdout.toString()).toStartWith("ripgrep");
  writeFiles(cache, { [name]: "broken" });
  expect(await search()).toBe("z/a:1:needle\n");
});
