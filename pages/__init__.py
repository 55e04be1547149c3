"""The dashboard's pages: choose, query, chart."""
