"""Models and unlearning methods that a study names as `file.py:function`."""
