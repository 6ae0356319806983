"""Several labels per case, each of which is present or absent."""
