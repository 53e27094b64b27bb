"""One reader per file format. Each gives the cells as the file has them; none guesses a type."""
