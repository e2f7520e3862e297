"""A real control plane on loopback, and ways to drive kubefault against it."""
