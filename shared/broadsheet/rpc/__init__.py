"""gRPC plumbing for the services."""
