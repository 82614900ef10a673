// Has a child import the code that was loaded, although its files have been edited or deleted since. Each module
// keeps its own path, so what it writes beside itself still lands in the bundle's folder.
import { readFileSync } from "node:fs";
import { dirname, extname, join, relative, resolve } from "node:path";
import { isWithin } from "../bundle/files.ts";
import type { Originals } from "./messages.ts";

function resolveIn(folder: string, path: string): string | undefined {
  try {
    return Bun.resolveSync(join(folder, path), folder);
  } catch {
    return undefined;
  }
}

export function importOriginals(root: string, { copy, files }: Originals): void {
  const paths = files.map((file) => RegExp.escape(join(root, file)));
  Bun.plugin({
    name: "originals",
    setup(build) {
      // A file that has been deleted can be found only in the copy.
      build.onResolve({ filter: /^[./]/ }, ({ path, importer }) => {
        const wanted = resolve(dirname(importer), path);
        const found = isWithin(root, wanted) && resolveIn(copy, relative(root, wanted));
        const file = found && relative(copy, found);
        return file && files.includes(file) ? { path: join(root, file) } : undefined;
      });
      build.onLoad({ filter: new RegExp(`^(${paths.join("|")})$`) }, ({ path }) => ({
        contents: readFileSync(join(copy, relative(root, path)), "utf8"),
        loader: extname(path).replace(/^\.[cm]?/, "") as Bun.Loader,
      }));
    },
  });
}
