"""From a query to scored records and their best passages."""
