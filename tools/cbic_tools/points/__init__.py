"""Files of points, and what `cbic cluster` writes and draws of them."""
