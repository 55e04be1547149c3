"""The convex study: Newton fits, removal, geometry and certificates."""
