"""The Chinese edition: its passages, their checks and its build. See docs/chinese-edition.md."""
