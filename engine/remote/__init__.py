"""Links between machines: certificates, and mutual TLS."""
