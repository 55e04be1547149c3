"""SalUn."""
