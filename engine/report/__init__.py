"""Files for readers who will never run the tool: the report, and figures for a manuscript."""
