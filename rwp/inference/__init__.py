"""What the data say about a given model: tests, regions and worst cases."""
