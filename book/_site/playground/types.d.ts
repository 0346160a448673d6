// What passes between the build (tools/playground.py), the page and the engine.

type Vector = Float32Array;
/** A vector for each token, or for each row of a weight. */
type Matrix = Vector[];

/** What the page knows of a model before it has loaded. */
interface Listing {
  name: string;
  title: string;
  about: string;
  examples: string[];
  layers: { encoder: number; decoder: number };
  heads: number;
  vocabSize: number;
  alpha: number;
  /** Scripts that each deliver a stretch of a `SavedModel`'s JSON. */
  parts: string[];
  megabytes: number;
}

interface SavedModel {
  layers: Listing["layers"];
  heads: number;
  normEps: number;
  maxLength: number | null;
  /** Null unless the model knows only single sentences. */
  abbreviations: string[] | null;
  vocabulary: SavedVocabulary;
  /** Under their names in PyTorch: the width of a row, and float16 numbers in base64. */
  weights: Record<string, [width: number, numbers: string]>;
}

interface SavedVocabulary {
  pieces: string[];
  scores: number[];
  nfc: boolean;
  standIns: Record<string, string>;
  /** SentencePiece's table of replacements, in base64. It may be empty. */
  replacements: string;
  squeezeSpaces: boolean;
  unknownText: string;
}

interface Damage {
  /** Any of "positions", "scale", "mask", "residuals" and "norm". */
  without: string[];
  /** Layers such as "encoder.1", and heads such as "decoder.0.cross.3". */
  silenced: string[];
}

interface Search {
  method: string;
  beam: number;
  alpha: number;
  temperature: number;
  seed: number;
  /** The ids that the output must begin with. */
  begin: number[];
}

interface Question extends Damage, Search {
  model: string;
  text: string;
  /** The token of the output to explain, from 0. */
  step: number;
}

interface Token {
  id: number;
  label: string;
}

interface Output {
  text: string;
  /** With the end token, unless the output was cut off. */
  tokens: Token[];
  finished: boolean;
}

/** All that one head computed. */
interface Head {
  queries: Matrix;
  keys: Matrix;
  values: Matrix;
  scale: number;
  /** Scaled, and minus infinity where the mask hides a key. */
  scores: Matrix;
  weights: Matrix;
  output: Matrix;
}

/** From `step` on, this describes the broken model if there is one. */
interface Answer {
  source: Token[];
  unknown: string[];
  severalSentences: boolean;
  intact: Output;
  broken: Output | null;
  step: number;
  next: (Token & { probability: number })[];
  /** The decoder's input. */
  read: Token[];
  /** By the names that `record_attention` gives, such as "decoder.0.cross". */
  attention: Record<string, Head[]>;
}

interface Refusal {
  refused: "empty" | "tooManyTokens" | "failed";
  count?: number;
  limit?: number;
}

type ToEngine = { load: string; json: string } | { ask: number; question: Question };
type FromEngine = { loaded: string; ok: boolean } | { answered: number; reply: Answer | Refusal };
