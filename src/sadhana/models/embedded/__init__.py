"""The built-in model: fetched once, and served by llama.cpp in a child process."""
