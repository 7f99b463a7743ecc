"""Kafka: the topics, the clients, checkpoints, and a local broker."""
