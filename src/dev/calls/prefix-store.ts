// Each request repeats the one before it, so bodies are kept as a tree of blocks in which they share their starts.

const BLOCK_BYTES = 4096;

interface Block {
  /** One character for each byte. */
  bytes: string;
  parent?: Block;
  children: Map<string, Block>;
  users: number;
}

export interface Stored {
  read(): Buffer;
  /** Call it once. */
  release(): void;
}

export class PrefixStore {
  /** Of all blocks, each counted once. */
  size = 0;
  readonly #root: Block = { bytes: "", children: new Map(), users: 0 };

  add(body: Buffer): Stored {
    let last = this.#root;
    for (let start = 0; start < body.length; start += BLOCK_BYTES) {
      last = this.#childOf(last, body.toString("latin1", start, start + BLOCK_BYTES));
      last.users++;
    }
    return this.#handleOf(last);
  }

  /** Apart from `add`, so that its closures cannot keep the body alive. */
  #handleOf(last: Block): Stored {
    return {
      read: () =>
        Buffer.from(
          pathTo(last)
            .map(({ bytes }) => bytes)
            .join(""),
          "latin1",
        ),
      release: () => {
        for (const block of pathTo(last)) {
          if (--block.users > 0) continue;
          block.parent?.children.delete(block.bytes);
          this.size -= block.bytes.length;
        }
      },
    };
  }

  #childOf(parent: Block, bytes: string): Block {
    const known = parent.children.get(bytes);
    if (known) return known;
    const block: Block = { bytes, parent, children: new Map(), users: 0 };
    parent.children.set(bytes, block);
    this.size += bytes.length;
    return block;
  }
}

function pathTo(last: Block): Block[] {
  const path: Block[] = [];
  for (let block = last; block.parent; block = block.parent) path.push(block);
  return path.reverse();
}
