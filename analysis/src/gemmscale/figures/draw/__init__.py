"""What the figures share: axes, bars, lines, styles and text."""
