"""Everything that unlearn-audit computes; free of Streamlit and click."""
