"""Articles, and every record that crosses a topic."""
