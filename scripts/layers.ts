// Checks that imports point down the layers, and never go round in a circle.
import { dirname, join, relative } from "node:path";

/** Top to bottom. Names in one row do not import each other. */
const LAYERS = [
  ["main.ts", "index.ts"],
  ["cli"],
  ["workbench"],
  ["dev"],
  ["serve"],
  ["hosts"],
  ["evals", "telemetry"],
  ["triggers"],
  ["sessions"],
  ["agent"],
  ["tools"],
  ["models", "mcp", "sandbox", "code", "store", "http"],
  ["bundle"],
  ["system"],
  ["wire"],
];

const layerOf = (path: string): string => path.split("/")[0] ?? path;
const depthOf = (layer: string): number => LAYERS.findIndex((row) => row.includes(layer));

/** Paths are relative to `src`. */
export function mayImport(file: string, target: string): boolean {
  const [from, to] = [layerOf(file), layerOf(target)];
  if (depthOf(from) < 0) return false;
  if (from === to || target === "../package.json") return true;
  // The pages run in a browser.
  if (from === "workbench") return to === "wire";
  return depthOf(to) > depthOf(from);
}

/** One circle for each import that closes one. Type-only imports count: they tangle a reader just as much. */
export function findCircles(imports: Map<string, string[]>): string[][] {
  const circles: string[][] = [];
  const finished = new Set<string>();
  function visit(file: string, trail: string[]): void {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file]);
    else if (!finished.has(file)) {
      for (const target of imports.get(file) ?? []) visit(target, [...trail, file]);
      finished.add(file);
    }
  }
  for (const file of imports.keys()) visit(file, []);
  return circles;
}

export async function findViolations(root: string): Promise<string[]> {
  const violations: string[] = [];
  const imports = new Map<string, string[]>();
  for (const file of [...new Bun.Glob("**/*.{ts,tsx}").scanSync(root)].sort()) {
    const source = await Bun.file(join(root, file)).text();
    const targets: string[] = [];
    // A pattern, because Bun's import scanner leaves out type-only imports.
    for (const [, specifier = ""] of source.matchAll(/\b(?:from|import|require)\s*\(?"(\.\.?\/[^"]*)"/g)) {
      const target = relative(root, join(root, dirname(file), specifier));
      if (!mayImport(file, target)) violations.push(`src/${file} must not import ${specifier}`);
      targets.push(target);
    }
    imports.set(file, targets);
  }
  const circles = findCircles(imports).map((circle) => `a circle of imports: ${circle.join(" -> ")}`);
  return [...violations, ...circles];
}

if (import.meta.main) {
  const violations = await findViolations("src");
  for (const violation of violations) console.error(violation);
  process.exitCode = violations.length > 0 ? 1 : 0;
}
