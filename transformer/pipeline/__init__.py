"""Text in, text out: `Translator`, `fit`, runs and saved folders."""
