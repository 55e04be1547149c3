"""Loading and calling what a study names as `file.py:function`. Only `model` needs torch."""
