"""Does `search_operations` find the operation that answers a question in business words?"""
