"""Files and JSON rows to typed columns, and those to the matrix that core takes."""
