"""What a controller's rules can say about a plant: events, facts, and conditions on them."""
