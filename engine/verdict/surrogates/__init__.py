"""The verdict from surrogates, and the plan that fixes its test beforehand."""
