// What Sphinx and MathJax put on a page, as far as our scripts use it.

type SearchResult = [
  page: string,
  title: string,
  anchor: string,
  summary: string | null,
  score: number,
  file: string,
];

interface SearchIndex {
  alltitles: Record<string, [page: number, id: string | null][]>;
  docnames: string[];
  titles: string[];
  filenames: string[];
}

declare const Search: {
  _index: SearchIndex;
  _performSearch(query: string, ...terms: Set<string>[]): SearchResult[];
};

interface Window {
  splitQuery(query: string): string[];
  MathJax?: { startup?: { promise?: Promise<void> } };
}
