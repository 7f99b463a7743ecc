"""The mathematics. Arrays in, arrays out: no I/O, no clock and no Kafka."""
