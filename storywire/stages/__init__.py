"""Records in, records out, with save and load. A file run and a Kafka run share these."""
