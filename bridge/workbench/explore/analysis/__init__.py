"""What replies show about fields: filters, paging, dates, identifiers, money and codes. It makes no calls."""
