"""One module for each command: read the file, call the library, return a `Report`."""
