// Text to search terms. The index holds what `countTerms` finds, so changing that needs a migration.
import { stemmer } from "stemmer";

/** Scripts that put no spaces between words. They are searched by pairs of characters. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー`;
const RUNS = new RegExp(String.raw`([${UNSPACED}]+)|[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]+`, "gv");

const FILLERS = new Set([
  ...`a about an and any are as at be by can could did do does for from had has have how i if in is it its me my
    of on or our s should t that the their them there they this to us was we were what when where which who why
    will with would you your`.split(/\s+/),
  ..."的了是在我你他她它们吗呢吧啊和与这那什么怎哪个有",
]);

interface Pieces {
  words: string[];
  characters: string[];
  pairs: string[];
}

function split(text: string): Pieces {
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|[\ufe00-\ufe0f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  const pieces: Pieces = { words: [], characters: [], pairs: [] };
  for (const [run, unspaced] of plain.matchAll(RUNS)) {
    if (!unspaced) {
      pieces.words.push(run);
      continue;
    }
    let previous = "";
    for (const character of run) {
      pieces.characters.push(character);
      if (previous) pieces.pairs.push(previous + character);
      previous = character;
    }
  }
  return pieces;
}

const MAX_KNOWN_STEMS = 50_000;
const stems = new Map<string, string>();

/** Most words of a text have been met before, and stemming is the dearest step of indexing. */
function stem(word: string): string {
  // Anything longer is no English word.
  if (word.length > 32) return word;
  if (stems.size > MAX_KNOWN_STEMS) stems.clear();
  if (!stems.has(word)) stems.set(word, stemmer(word));
  return stems.get(word) ?? word;
}

export function countTerms(text: string): Map<string, number> {
  const { words, characters, pairs } = split(text);
  const counts = new Map<string, number>();
  for (const term of [...words.map(stem), ...characters, ...pairs]) {
    counts.set(term, (counts.get(term) ?? 0) + 1);
  }
  return counts;
}

/** What to look for: `terms` first, then those of `characters` that were in no term found. */
export function queryTerms(query: string): { terms: string[]; characters: string[] } {
  const { words, characters, pairs } = split(query);
  const onlyFillers = [...words, ...characters].every((piece) => FILLERS.has(piece));
  const matters = (piece: string): boolean => onlyFillers || !FILLERS.has(piece);
  const terms = [...words.filter(matters).map(stem), ...pairs.filter((pair) => [...pair].some(matters))];
  return { terms: [...new Set(terms)], characters: [...new Set(characters.filter(matters))] };
}
