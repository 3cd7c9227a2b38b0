"""What the services share: their declaration, their WSDL, and two ways to call them."""
