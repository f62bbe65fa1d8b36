"""Each kind of file into a `Table`."""
