"""One file a method, named as `unlearn.methods` names it. `job.py` says what a file holds."""
