"""From a Kafka record to an acknowledged verdict, with the state of streams kept in Redis."""
