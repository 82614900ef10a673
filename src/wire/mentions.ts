// `@path` in a message or in a project's instructions.

const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g;
const CODE = /^ *(```|~~~).*?(?:^ *\1|(?!.))|`[^`\n]*`/gms;
const PUNCTUATION = /[.,;:!?)，。；：！？）]{1,3}$/;

/** Those outside code that name a file, with or without the punctuation after them. Others, such as a handle, are words. */
export function mentionedFiles(text: string, isFile: (path: string) => boolean): string[] {
  const paths = [...text.replace(CODE, " ").matchAll(MENTION)].flatMap(
    ([, quoted, bare = ""]) => (quoted ? [quoted] : [bare, bare.replace(PUNCTUATION, "")]).find(isFile) ?? [],
  );
  return [...new Set(paths)];
}

export const withoutMentions = (text: string): string => text.replace(MENTION, "");
