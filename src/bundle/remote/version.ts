/** What an address stands for at the moment. Each kind of address has a function that finds it. */
export interface Version {
  /** The server's name for it: a manifest's digest, a commit, or an ETag. Without one, it is fetched every time. */
  revision?: string;
  /** Gives the folder that it is unpacked in. */
  download(): Promise<string>;
}
