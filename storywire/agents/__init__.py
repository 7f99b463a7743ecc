"""Faust agents. Each puts one stage between topics, and holds no logic of its own."""
