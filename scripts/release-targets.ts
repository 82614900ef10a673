// The platforms of a release, under Bun's names for them.

export interface Target {
  /** The package that holds Bun for this platform. */
  runtime: string;
  /** The package that holds node-pty's addon, where src/dev/terminals/pty.ts uses it. */
  addon?: string;
  /** The package that holds ripgrep, where the search uses it. */
  ripgrep?: string;
  extension?: string;
  format: keyof typeof FORMATS;
  /** The format's number for the processor. */
  machine: number;
}

/** How each format starts, and where its header names the processor. */
const FORMATS = {
  ELF: { magic: "7f454c46", machine: (file: Buffer): number => file.readUInt16LE(18) },
  "Mach-O": { magic: "cffaedfe", machine: (file: Buffer): number => file.readUInt32LE(4) },
  PE: { magic: "4d5a", machine: (file: Buffer): number => file.readUInt16LE(file.readUInt32LE(60) + 4) },
};

export const TARGETS: Record<string, Target> = {
  "linux-x64": {
    runtime: "@oven/bun-linux-x64",
    ripgrep: "@vscode/ripgrep-linux-x64",
    addon: "@lydell/node-pty-linux-x64",
    format: "ELF",
    machine: 0x3e,
  },
  "linux-arm64": {
    runtime: "@oven/bun-linux-aarch64",
    ripgrep: "@vscode/ripgrep-linux-arm64",
    addon: "@lydell/node-pty-linux-arm64",
    format: "ELF",
    machine: 0xb7,
  },
  "darwin-x64": {
    runtime: "@oven/bun-darwin-x64",
    ripgrep: "@vscode/ripgrep-darwin-x64",
    format: "Mach-O",
    machine: 0x1000007,
  },
  "darwin-arm64": {
    runtime: "@oven/bun-darwin-aarch64",
    ripgrep: "@vscode/ripgrep-darwin-arm64",
    format: "Mach-O",
    machine: 0x100000c,
  },
  "windows-x64": { runtime: "@oven/bun-windows-x64", extension: ".exe", format: "PE", machine: 0x8664 },
};

/** Most targets cannot be run where they are built, but their headers can be read. */
export function checkExecutable(file: Buffer, { runtime, format, machine }: Target): void {
  const header = FORMATS[format];
  if (!file.toString("hex", 0, 4).startsWith(header.magic) || header.machine(file) !== machine) {
    throw new Error(`The executable is not a ${format} file for the processor of ${runtime}`);
  }
}
