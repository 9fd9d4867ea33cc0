"""One module for each file format: text in, readings out. Runs and imports share them."""
