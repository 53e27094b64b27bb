"""The steps of planning: targets, columns, splitting, grids, and the checks on the whole."""
