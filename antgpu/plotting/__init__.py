"""The look of the pictures, and what several problems need to draw maps."""
