"""The public charts of a comparison and of measurements. They choose what to draw, and `charts` draws it."""
