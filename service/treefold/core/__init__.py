"""Arrays in, arrays out: folds, ranks, splitting, growing, pruning and voting."""
