"""Boxes, masks and images: how they are held, and how users' files of them are read."""
