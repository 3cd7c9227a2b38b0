"""What do everyday jobs cost an agent, with curated tools and with generated ones?"""
