"""Routes for a fleet. See docs/guides/dispatch.md."""
