// Put first, among the results of a search, the headings that hold the very phrase. Sphinx drops
// the numbers from "Figure 1" and "section 5.3", and finds a heading only by half of its text.

(() => {
  // One spelling for what readers write in several ways, between spaces so that words match whole.
  /** @param {string} text */
  function plain(text) {
    const words = text
      .toLowerCase()
      .replace(/isation/g, "ization")
      .replace(/\b(layer|batch|rms)[ -]?norm(alization)?\b/g, "$1norm")
      .replace(/\bfig\b\.?/g, "figure ")
      .replace(/\beq\b\.?/g, "equation ")
      .replace(/§|\bsec\b\.?/g, "section ")
      .match(/\d+(\.\d+)*|\p{sc=Han}|[^\P{L}\p{sc=Han}]+/gu); // Chinese has no spaces
    return words ? ` ${words.join(" ")} ` : null;
  }

  /** @type {(query: string, index: SearchIndex) => SearchResult[]} */
  function headingsWith(query, { alltitles, docnames, titles, filenames }) {
    const phrase = plain(query);
    return Object.keys(alltitles)
      .filter((heading) => phrase && plain(heading)?.includes(phrase))
      .sort((a, b) => b.length - a.length) // Sphinx shows its list from the end
      .flatMap((heading) =>
        alltitles[heading].map(([page, id]) => ({ heading, page, id })).reverse(),
      )
      .sort((a, b) => Number(!a.id) - Number(!b.id)) // a whole chapter outranks a section
      .map(({ heading, page, id }) => {
        const title = id ? `${titles[page]} > ${heading}` : titles[page];
        return [docnames[page], title, id ? `#${id}` : "", null, 100, filenames[page]];
      });
  }

  // This listener is added before Sphinx's own, which starts the search.
  document.addEventListener("DOMContentLoaded", () => {
    if (typeof Search === "undefined") return;
    const search = Search._performSearch;
    Search._performSearch = (query, ...terms) => {
      const first = headingsWith(query, Search._index);
      /** @param {SearchResult} result */
      const isNew = (result) => !first.some((f) => f[0] === result[0] && f[2] === result[2]);
      return [...search(query, ...terms).filter(isNew), ...first];
    };
  });
})();
