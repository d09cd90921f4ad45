"""What people see: results, pictures, tables and pages."""
