"""Working on text: terms, sentences, encodings and sizes."""
