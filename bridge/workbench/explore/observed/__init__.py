"""The calls that were made or recorded, sorted into tables and places for the analyses."""
