"""One module a file format, each giving named columns."""
