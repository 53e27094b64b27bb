"""What trees learn from: ranked columns, targets, samples and folds."""
