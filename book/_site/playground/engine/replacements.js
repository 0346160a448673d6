// SentencePiece's own normalisation. It is close to NFKC but not the same, so we read its table.

class Replacements {
  /**
   * The table is a length, a trie of that many bytes, and the new texts, each closed by a zero.
   * @param {Uint8Array} table
   */
  constructor(table) {
    const size = table.length && new DataView(table.buffer).getUint32(0, true);
    this.trie = new Uint32Array(table.slice(4, 4 + size).buffer);
    this.texts = table.slice(4 + size);
  }

  /** @param {string} text */
  apply(text) {
    const characters = [...text];
    let result = "";
    while (characters.length) {
      const [length, replacement] = this.longestMatch(characters);
      result += replacement;
      characters.splice(0, length);
    }
    return result;
  }

  /**
   * How many of the first characters to replace, and by what. The trie is a "double array": a
   * unit holds its byte, whether a match ends there, and the offset to its children.
   * @type {(characters: string[]) => [number, string]}
   */
  longestMatch(characters) {
    /** @param {number} unit */
    const offset = (unit) => (unit >>> 10) << (unit & 0x200 ? 8 : 0);
    /** @type {[number, string]} */
    let match = [1, characters[0]];
    let at = offset(this.trie[0]);
    for (const [index, character] of characters.entries()) {
      // Half a surrogate pair reaches SentencePiece as three bytes that it cannot read.
      if (/\p{Surrogate}/u.test(character)) return index ? match : [1, "\ufffd".repeat(3)];
      for (const byte of new TextEncoder().encode(character)) {
        const unit = this.trie[at ^ byte];
        if (unit === undefined || (unit & 0x800000ff) !== byte) return match;
        at ^= byte ^ offset(unit);
        if (unit & 0x100) match = [index + 1, this.textAt(this.trie[at] & 0x7fffffff)];
      }
    }
    return match;
  }

  /** @param {number} start */
  textAt(start) {
    return new TextDecoder().decode(this.texts.subarray(start, this.texts.indexOf(0, start)));
  }
}
