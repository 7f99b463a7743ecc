"""Text to terms and named entities."""
