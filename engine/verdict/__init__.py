"""The verdict on a deployed model, and the plan that fixes its test beforehand."""
