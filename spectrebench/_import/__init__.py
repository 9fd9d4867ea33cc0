"""Other tools' results: find the files, read and label them, and store each value once."""
