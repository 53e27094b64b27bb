"""File storage: the data directory, and the artifacts in it or on a remote file system."""
