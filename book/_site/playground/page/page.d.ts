type Words = Omit<typeof import("../words.json"), "models" | "sections">;
type Section = keyof typeof import("../words.json")["sections"];

/** The build writes this to data.js. */
declare const PLAYGROUND: {
  words: Words;
  sections: Record<Section, [title: string, address: string]>;
  colours: Record<string, string>;
  /** The first is the default. */
  models: Listing[];
  /** The source of the scripts in engine/. */
  engine: string;
  /** The address of the scripts, from the page. */
  folder: string;
};

/** All that the reader has chosen. */
interface State extends Question {
  /** Such as "decoder.0.cross". */
  attention: string;
  head: number;
  query: number;
  /** -1 follows the key with the most weight. */
  key: number;
}

type Change = (changes: Partial<State>) => void;
type Child = Node | string | false;
