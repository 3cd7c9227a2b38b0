"""Call the opened reads on the real backend and judge the replies."""
