"""Routes for a fleet. See docs/dispatch.md."""
