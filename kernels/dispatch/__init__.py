"""Routes for a fleet, by ruin and recreate."""
