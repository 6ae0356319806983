"""Finding objects in images, as boxes."""
