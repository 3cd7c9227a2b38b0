"""Checks that a bridge would work with these settings, without calling any operation but the login."""
