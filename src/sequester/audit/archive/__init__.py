"""One zip file that holds a study's results and trail, and can be checked by itself."""
