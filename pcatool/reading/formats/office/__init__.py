"""Workbooks, and the files of SPSS and Stata."""
