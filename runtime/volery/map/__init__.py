"""The site as the drone knows it: shapes, distances and paths."""
