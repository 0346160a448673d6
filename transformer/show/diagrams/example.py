"""The book's running sentence."""

WORDS = ["he", "ate", "an", "apple"]
SOURCE = [*WORDS, "</s>"]
TARGET = ["<s>", "er", "aß", "einen", "Apfel", "</s>"]
