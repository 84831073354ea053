//! Replication: what each client is told about the world.
