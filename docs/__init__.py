"""The manual, and the code that writes its generated parts."""
