// As transformer/data/sentences.py: noticing a second sentence.

const BOUNDARY =
  /([\p{L}\p{N}_]+)([.!?]+)["'”’»)]*\s+(?=.{0,3}[\p{L}\p{N}_])|[。！？।؟](?=.{0,3}[\p{L}\p{N}_])/gsu;

/** @type {(text: string, abbreviations: string[]) => boolean} */
function severalSentences(text, abbreviations) {
  return [...text.matchAll(BOUNDARY)].some(
    ([, word, mark]) =>
      mark !== "." || (word.length > 1 && !abbreviations.includes(word.toLowerCase())),
  );
}
