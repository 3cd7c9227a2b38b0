"""The process in which a repository's functions run.

It is loaded by path, under another name, into the repository's own interpreter. So it keeps to Python 3.8 and the
standard library, and imports its own modules relatively.
"""
